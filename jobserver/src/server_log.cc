#include "server_log.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "joist/model/printable.h"

namespace joist::internal {

ServerLog::ServerLog(LogFormat format) : format_(format) {
  if (format == LogFormat::kNone) return;
  logger_ =
      std::make_shared<spdlog::logger>("joist", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger_->set_pattern(format == LogFormat::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","text":%v})"
                           : "%Y-%m-%d %H:%M:%S.%e %l: %v");
}

void ServerLog::Info(std::string_view line) const {
  if (logger_) logger_->log(spdlog::level::info, spdlog::string_view_t(Render(line)));
}

void ServerLog::Warn(std::string_view line) const {
  if (logger_) logger_->log(spdlog::level::warn, spdlog::string_view_t(Render(line)));
}

// No text can pass for an entry of its own.
std::string ServerLog::Render(std::string_view line) const {
  if (format_ == LogFormat::kText) return absl::StrReplaceAll(Printable(line), {{"\n", "\n    "}});
  return nlohmann::json(line).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace joist::internal
