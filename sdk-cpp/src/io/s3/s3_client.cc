#include "io/s3/s3_client.h"

#include <algorithm>
#include <chrono>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <absl/random/random.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

using XmlTree = boost::property_tree::ptree;

constexpr int kAttempts = 6;
constexpr std::chrono::milliseconds kFirstPause(100);  // It doubles, to 3 s in all at most.

// Empty if the text is not XML.
XmlTree ParseXml(const std::string& text) {
  XmlTree tree;
  try {
    std::istringstream in(text);
    boost::property_tree::read_xml(in, tree);
  } catch (const boost::property_tree::xml_parser_error&) {
    tree.clear();
  }
  return tree;
}

[[noreturn]] void Fail(std::string_view action, const S3Path& path, std::string_view cause) {
  throw std::runtime_error(Format("cannot {} '{}': {}", action, path.ToString(), cause));
}

std::string PercentEncoded(std::string_view text, std::string_view also_kept = "") {
  std::string encoded;
  for (const char c : text) {
    const bool is_kept = absl::ascii_isalnum(c) || std::string_view("-._~").find(c) != text.npos ||
                         also_kept.find(c) != text.npos;
    encoded += is_kept ? std::string(1, c) : Format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

bool IsName(std::string_view text) { return !text.empty() && PercentEncoded(text) == text; }

// What is wrong with them, without their values.
std::string_view FaultIn(const S3Options& options) {
  const std::string& endpoint = options.endpoint;
  const bool is_url = endpoint.starts_with("http://") || endpoint.starts_with("https://");
  if (!endpoint.empty() && (!is_url || endpoint.find_first_of("@?#") != std::string::npos)) {
    return "the endpoint (AWS_ENDPOINT_URL) must have the form https://HOST:PORT, with no password";
  }
  if (!IsName(options.region)) return "the region (AWS_REGION) must be a name such as eu-west-1";
  if (options.access_key_id.empty() != options.secret_access_key.empty()) {
    return "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither";
  }
  if (std::ranges::any_of(options.access_key_id + options.secret_access_key + options.session_token,
                          absl::ascii_iscntrl)) {
    return "a credential holds a line break or another control character";
  }
  return {};
}

// Under a status of 200, the body may be an error, or may stop short of `proof_of_success`.
bool HidesError(const std::string& method, const std::string& proof_of_success,
                const SignedResponse& response) {
  if (method == "GET") return false;
  const XmlTree xml = ParseXml(response.body);
  return xml.count("Error") > 0 || (!proof_of_success.empty() && xml.count(proof_of_success) == 0);
}

bool MayPass(const SignedResponse& response) {
  const int status = response.status;
  if (status == 0) return !response.is_lasting_fault;
  if (status == 400) return ParseXml(response.body).get("Error.Code", "") == "RequestTimeout";
  return status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501);
}

}  // namespace

S3Path S3Path::Parse(const std::string& path) {
  const size_t bucket = path.find("://") + 3;
  const size_t slash = std::min(path.find('/', bucket), path.size());
  S3Path parsed{path.substr(0, bucket - 3), path.substr(bucket, slash - bucket),
                path.substr(std::min(slash + 1, path.size()))};
  if (!IsName(parsed.bucket) || parsed.bucket.starts_with('.')) {
    throw std::invalid_argument(
        Format("a path must have the form {}://BUCKET/KEY, with only letters, digits, '.', '-' and "
               "'_' in BUCKET",
               parsed.scheme));
  }
  return parsed;
}

std::string S3Client::UrlOf(const S3Path& path, const Call& call) const {
  std::string url = options_.endpoint;
  while (url.ends_with('/')) url.pop_back();
  if (!url.empty()) {
    url += "/" + path.bucket;
  } else if (path.bucket.find('.') == std::string::npos) {
    url = Format("https://{}.s3.{}.amazonaws.com", path.bucket, options_.region);
  } else {  // Amazon's certificate does not cover a name with more dots.
    url = Format("https://s3.{}.amazonaws.com/{}", options_.region, path.bucket);
  }
  url += "/" + (call.is_on_bucket ? "" : PercentEncoded(path.key, "/"));
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    url += Format("{}{}={}", std::exchange(separator, '&'), name, PercentEncoded(value));
  }
  return url;
}

std::string S3Client::Explain(const SignedResponse& response) const {
  if (response.status == 0) return response.fault;
  std::string cause = Format("HTTP {}", response.status);
  const XmlTree xml = ParseXml(response.body);
  for (const char* part : {"Error.Code", "Error.Message"}) {
    if (const std::string text = xml.get(part, ""); !text.empty()) cause += ", " + text;
  }
  // A server may repeat what it was sent.
  for (const std::string* secret :
       {&options_.session_token, &options_.secret_access_key, &options_.access_key_id}) {
    if (!secret->empty()) absl::StrReplaceAll({{*secret, "***"}}, &cause);
  }
  if (response.status == 401 || response.status == 403) {
    cause += options_.access_key_id.empty()
                 ? " (the request was anonymous: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
                 : " (check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and what they may do)";
  } else if (response.status / 100 == 2 && xml.count("Error") == 0) {
    cause += ", but the answer does not confirm that it was done";
  } else if (response.status / 100 == 3) {
    cause += Format(" (the bucket may not be in {}: set AWS_REGION)", options_.region);
  }
  return cause;
}

SignedResponse S3Client::Send(const S3Path& path, const Call& call) {
  if (const std::string_view fault = FaultIn(options_); !fault.empty()) {
    Fail(call.action, path, fault);
  }
  // The request would be about the bucket itself.
  if (path.key.empty() && !call.is_on_bucket) Fail(call.action, path, "that is a whole bucket");

  const SignedRequest request{call.method, UrlOf(path, call), call.headers, call.body};
  for (int attempt = 1;; ++attempt) {
    SignedResponse response = http_.Send(request);
    const bool is_success =
        response.status / 100 == 2 && !HidesError(call.method, call.proof_of_success, response);
    if (is_success || (response.status != 0 && response.status == call.tolerated_status)) {
      return response;
    }
    if (!MayPass(response)) Fail(call.action, path, Explain(response));
    if (attempt == kAttempts) {
      Fail(call.action, path, Format("{} (after {} attempts)", Explain(response), kAttempts));
    }
    absl::BitGen random;
    std::this_thread::sleep_for(kFirstPause * (1 << (attempt - 1)) * absl::Uniform(random, .5, 1.));
  }
}

std::optional<int64_t> S3Client::SizeOf(const S3Path& path) {
  const SignedResponse response =
      Send(path, {.action = "reach", .method = "HEAD", .tolerated_status = 404});
  if (response.status == 404) return std::nullopt;
  if (response.content_length < 0) Fail("reach", path, "the server does not tell its size");
  return response.content_length;
}

S3Client::Range S3Client::Read(const S3Path& path, int64_t offset, size_t size) {
  constexpr int kPartialContent = 206;
  constexpr int kPastTheEnd = 416;
  SignedResponse response =
      Send(path, {.action = "read",
                  .method = "GET",
                  .headers = {Format("range: bytes={}-{}", offset, offset + size - 1)},
                  .tolerated_status = kPastTheEnd});
  if (response.status == kPastTheEnd) return {};
  if (response.status != kPartialContent) {  // It is the whole object.
    response.body = response.body.substr(std::min<size_t>(offset, response.body.size()), size);
  }
  return {std::move(response.body), std::move(response.etag)};
}

void S3Client::List(const S3Path& prefix, bool is_deep, const Visitor& visit) {
  Call call{.action = "list",
            .method = "GET",
            .query = {{"list-type", "2"}, {"prefix", prefix.key}},
            .is_on_bucket = true};
  if (!is_deep) call.query["delimiter"] = "/";
  while (true) {
    const XmlTree xml = ParseXml(Send(prefix, call).body);
    const auto page = xml.get_child_optional("ListBucketResult");
    if (!page) Fail("list", prefix, "the answer is no listing: is the endpoint that of S3?");
    for (const auto& [name, entry] : *page) {
      if (name != "Contents") continue;
      const auto size = entry.get_optional<int64_t>("Size");
      if (!size) Fail("list", prefix, "the server does not tell the size of an object");
      if (!visit(prefix.WithKey(entry.get("Key", "")), *size)) return;
    }
    if (page->get("IsTruncated", "") != "true") return;
    const std::string token = page->get("NextContinuationToken", "");
    if (token.empty() || token == std::exchange(call.query["continuation-token"], token)) {
      Fail("list", prefix, "the server does not say where its listing goes on");
    }
  }
}

void S3Client::Put(const S3Path& path, std::string_view bytes) {
  Send(path, {.action = "write", .method = "PUT", .body = bytes});
}

void S3Client::Copy(const S3Path& from, const S3Path& to) {
  Send(
      to,
      {.action = "create",
       .method = "PUT",
       .headers = {Format("x-amz-copy-source: /{}/{}", from.bucket, PercentEncoded(from.key, "/"))},
       .proof_of_success = "CopyObjectResult"});
}

void S3Client::Delete(const S3Path& path) {
  Send(path, {.action = "remove", .method = "DELETE", .tolerated_status = 404});
}

std::string S3Client::StartUpload(const S3Path& path) {
  const SignedResponse response =
      Send(path, {.action = "write", .method = "POST", .query = {{"uploads", ""}}});
  std::string upload = ParseXml(response.body).get("InitiateMultipartUploadResult.UploadId", "");
  if (upload.empty()) Fail("write", path, "the server gave the upload no id");
  return upload;
}

std::string S3Client::UploadPart(const S3Path& path, const std::string& upload, size_t number,
                                 std::string_view bytes) {
  const Call call{.action = "write",
                  .method = "PUT",
                  .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload}},
                  .body = bytes};
  return Send(path, call).etag;
}

void S3Client::FinishUpload(const S3Path& path, const std::string& upload,
                            const std::vector<std::string>& etags) {
  std::string body = "<CompleteMultipartUpload>";
  for (size_t i = 0; i < etags.size(); ++i) {
    body += Format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                   absl::StrReplaceAll(etags[i], {{"&", "&amp;"}, {"<", "&lt;"}}));
  }
  body += "</CompleteMultipartUpload>";
  Send(path, {.action = "write",
              .method = "POST",
              .query = {{"uploadId", upload}},
              .body = body,
              .proof_of_success = "CompleteMultipartUploadResult"});
}

void S3Client::AbortUpload(const S3Path& path, const std::string& upload) {
  Send(path, {.action = "abort the upload of",
              .method = "DELETE",
              .query = {{"uploadId", upload}},
              .tolerated_status = 404});
}

}  // namespace joist::internal
