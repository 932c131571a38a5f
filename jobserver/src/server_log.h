// The operator's view of the server.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/jobserver/server.h"

namespace spdlog {
class logger;
}

namespace joist::internal {

// Timestamped lines on standard error, or nothing at all. A line may be any bytes. Thread-safe.
class ServerLog {
 public:
  explicit ServerLog(LogFormat format);

  void Info(std::string_view line) const;
  void Warn(std::string_view line) const;

 private:
  std::string Render(std::string_view line) const;

  LogFormat format_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace joist::internal
