#include "web/site.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "guard/credentials.h"
#include "joist/model/status.h"
#include "web/assets.h"
#include "web/job_api.h"
#include "web/prometheus.h"

namespace joist::internal {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";

HttpResponse Refusal(unsigned status, std::string_view reason) {
  return {status, "application/json", ToText({{"error", reason}})};
}

// From "[::1]:8074" to "::1".
std::string NameIn(const std::string& host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  return absl::AsciiStrToLower(host.substr(0, host.find(':')));
}

// A browser asks for a name and a password, and the token is the password.
std::string TokenIn(absl::string_view authorization) {
  if (absl::ConsumePrefix(&authorization, "Bearer ")) return std::string(authorization);
  std::string pair;
  if (!absl::ConsumePrefix(&authorization, "Basic ") || !absl::Base64Unescape(authorization, &pair))
    return "";
  return pair.substr(pair.find(':') + 1);
}

std::string ContentTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

class Site {
 public:
  Site(JobTable& jobs, const ServerAccess& access)
      : jobs_(jobs), name_(absl::AsciiStrToLower(PublicHostOf(access))), token_(access.token) {}

  HttpResponse operator()(const HttpRequest& request) const {
    const std::optional<HttpResponse> refusal = FindRefusal(request);
    HttpResponse response = refusal ? *refusal : Route(request);
    response.headers.insert({{"Cache-Control", "no-store"},
                             {"Content-Security-Policy",
                              "default-src 'self'; img-src data:; base-uri 'none'; "
                              "form-action 'none'; frame-ancestors 'none'"},
                             {"Cross-Origin-Resource-Policy", "same-origin"},
                             {"X-Content-Type-Options", "nosniff"}});
    return response;
  }

 private:
  std::optional<HttpResponse> FindRefusal(const HttpRequest& request) const {
    // Any other name may be one that another site has pointed at this machine.
    const std::string name = NameIn(request.host);
    if (name != "localhost" && name != name_ && !IsIpAddress(name)) {
      return Refusal(403, "This server does not go by that name. See --public-host.");
    }
    if (!request.origin.empty() && request.origin != "http://" + request.host &&
        request.origin != "https://" + request.host) {
      return Refusal(403, "Another site's page may not call this server.");
    }
    if (token_.empty() || request.target == "/healthz" ||
        IsSameToken(TokenIn(request.authorization), token_)) {
      return std::nullopt;
    }
    HttpResponse challenge = Refusal(401, "Give the server's token as the password.");
    challenge.headers.emplace("WWW-Authenticate", R"(Basic realm="Joist")");
    return challenge;
  }

  HttpResponse Route(const HttpRequest& request) const {
    const std::pair<std::string, std::string> target = absl::StrSplit(request.target, '?');
    const auto& [path, query] = target;
    const std::vector<std::string> steps = absl::StrSplit(path, '/', absl::SkipEmpty());
    const bool is_post = request.method == "POST" && path.ends_with("/samples");
    if (request.method != "GET" && request.method != "HEAD" && !is_post) {
      return Refusal(405, "That method is not allowed here.");
    }
    if (path == "/healthz") return {200, kPlainText, "ok\n"};
    if (path == "/metrics") return {200, kPrometheusContentType, ToPrometheus(jobs_)};
    if (steps.size() >= 2 && steps[0] == "api" && steps[1] == "jobs") {
      const absl::StatusOr<Json> answer = Answer({steps.begin() + 2, steps.end()}, query, is_post);
      if (answer.ok()) return {200, "application/json", ToText(*answer)};
      return Refusal(absl::IsNotFound(answer.status()) ? 404 : 500,
                     ToStd(answer.status().message()));
    }
    for (const Asset& asset : Assets()) {
      if (path == "/" + std::string(asset.name) || (path == "/" && asset.name == "index.html")) {
        return {200, ContentTypeOf(asset.name), std::string(asset.content)};
      }
    }
    return Refusal(404, "There is no such page.");
  }

  // `steps` are those after /api/jobs.
  absl::StatusOr<Json> Answer(const std::vector<std::string>& steps, const std::string& query,
                              bool is_post) const {
    if (steps.empty()) return ListJobs(jobs_);
    JOIST_ASSIGN_OR_RETURN(const std::shared_ptr<ServedJob> job, jobs_.Find(steps[0]));
    if (steps.size() == 1) return StatusOf(*job);
    if (steps.size() == 2 && steps[1] == "graph") return GraphOf(*job);
    if (steps.size() == 2 && steps[1] == "logs") {
      int64_t from = 0;
      return LogsOf(*job, absl::SimpleAtoi(absl::StripPrefix(query, "from="), &from) ? from : 0);
    }
    if (size_t number = 0; steps.size() == 4 && steps[1] == "stages" && steps[3] == "samples" &&
                           absl::SimpleAtoi(steps[2], &number) && number > 0) {
      if (is_post) job->sampler().Request(number - 1);
      return SamplesOf(*job, number - 1);
    }
    return absl::NotFoundError("The API has no such path.");
  }

  JobTable& jobs_;
  std::string name_;
  std::string token_;
};

}  // namespace

HttpServer::Handler MakeSite(JobTable& jobs, const ServerAccess& access) {
  return Site(jobs, access);
}

}  // namespace joist::internal
