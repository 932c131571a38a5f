// The operations of S3 that a file system needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/s3/signed_http.h"
#include "joist/io/s3.h"

namespace joist::internal {

// SCHEME://BUCKET/KEY.
struct S3Path {
  // Throws if the name of the bucket cannot be one.
  static S3Path Parse(const std::string& path);

  S3Path WithKey(std::string other) const { return {scheme, bucket, std::move(other)}; }
  std::string ToString() const { return scheme + "://" + bucket + "/" + key; }

  std::string scheme;
  std::string bucket;
  std::string key;
};

// Each request is tried a few times if its failure may pass. After that it throws an error that
// names the path and the cause, and never a credential. Thread-safe.
class S3Client {
 public:
  // The most that Copy() takes.
  static constexpr int64_t kMaxCopyBytes = int64_t{5} << 30;

  struct Range {
    std::string bytes;  // Fewer than were asked for only at the end of the object.
    std::string etag;   // Empty past the end.
  };

  // Takes each object of a listing, and returns whether to go on.
  using Visitor = std::function<bool(const S3Path& object, int64_t size)>;

  explicit S3Client(S3Options options) : options_(std::move(options)) {}

  // Nothing if there is no such object.
  std::optional<int64_t> SizeOf(const S3Path& path);

  Range Read(const S3Path& path, int64_t offset, size_t size);

  // The objects whose keys start with that of `prefix`. Unless `is_deep`, only those with no slash
  // after it.
  void List(const S3Path& prefix, bool is_deep, const Visitor& visit);

  void Put(const S3Path& path, std::string_view bytes);
  void Copy(const S3Path& from, const S3Path& to);
  void Delete(const S3Path& path);

  // An upload in parts. The first gives its id, and the second the part's ETag.
  std::string StartUpload(const S3Path& path);
  std::string UploadPart(const S3Path& path, const std::string& upload, size_t number,
                         std::string_view bytes);
  void FinishUpload(const S3Path& path, const std::string& upload,
                    const std::vector<std::string>& etags);
  void AbortUpload(const S3Path& path, const std::string& upload);

 private:
  struct Call {
    std::string_view action;  // For "cannot ACTION 'PATH'".
    std::string method;
    std::map<std::string, std::string> query;
    std::vector<std::string> headers;
    std::string_view body;
    // The root of the answer to a call that can still fail after its status has been sent.
    std::string proof_of_success;
    int tolerated_status = 0;
    bool is_on_bucket = false;
  };

  SignedResponse Send(const S3Path& path, const Call& call);
  std::string UrlOf(const S3Path& path, const Call& call) const;
  std::string Explain(const SignedResponse& response) const;

  const S3Options options_;
  SignedHttp http_{options_};
};

}  // namespace joist::internal
