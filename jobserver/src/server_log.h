// The operator's view of the server.
#pragma once

#include <memory>
#include <string_view>

namespace spdlog {
class logger;
}

namespace joist::internal {

// Timestamped lines on standard error, or nothing at all. Thread-safe.
class ServerLog {
 public:
  explicit ServerLog(bool is_enabled);

  void Info(std::string_view line) const;
  void Warn(std::string_view line) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace joist::internal
