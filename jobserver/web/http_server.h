// A small HTTP server. Only its source file sees Beast, which is slow to compile.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

namespace joist::internal {

struct HttpRequest {
  std::string method;
  std::string target;  // The path and the query.

  // These headers are empty if they are absent.
  std::string host;
  std::string origin;
  std::string authorization;
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
};

// Answers one request on each connection, and bounds the size of requests, the number of
// connections and the time that each may take. Destroying it waits for running handlers.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;  // Called from several threads.

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& host, int port,
                                                           Handler handler);

  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

bool IsIpAddress(const std::string& text);

}  // namespace joist::internal
