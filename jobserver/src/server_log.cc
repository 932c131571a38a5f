#include "server_log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace joist::internal {

ServerLog::ServerLog(bool is_enabled) {
  if (!is_enabled) return;
  logger_ =
      std::make_shared<spdlog::logger>("joist", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger_->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
}

void ServerLog::Info(std::string_view line) const {
  if (logger_) logger_->log(spdlog::level::info, spdlog::string_view_t(line));
}

void ServerLog::Warn(std::string_view line) const {
  if (logger_) logger_->log(spdlog::level::warn, spdlog::string_view_t(line));
}

}  // namespace joist::internal
