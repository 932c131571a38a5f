// As much of an HTTP client as Flink's REST API needs.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

#include "joist/model/time.h"

namespace joist::internal {

struct HttpCall {
  std::string method = "GET";
  std::string target;
  std::string json;              // The body, unless there is an upload.
  std::filesystem::path upload;  // Sent as a form's only file.
  Duration timeout{0};           // For each step: connecting, sending a MiB, and the answer.
};

struct HttpAnswer {
  unsigned status = 0;
  std::string body;
};

// One call on a connection of its own. An error is kUnavailable, and gives only the cause.
absl::StatusOr<HttpAnswer> CallHttp(const std::string& host, const std::string& port,
                                    const HttpCall& call);

}  // namespace joist::internal
