#pragma once

#include <cstdint>
#include <string_view>

namespace joist {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

// From a user's function, adds a message to the job's. From anywhere else, prints it.
void Log(LogLevel level, std::string_view message);

}  // namespace joist
