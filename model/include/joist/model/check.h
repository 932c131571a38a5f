// Assertions for Joist's own bugs. They stay on in release builds. Bad input gets a status instead.
#pragma once

#include <string_view>

namespace joist::internal {

[[noreturn]] void CheckFailed(const char* file, int line, const char* condition,
                              std::string_view message);

}  // namespace joist::internal

// `message` is evaluated only when the check fails.
#define JOIST_CHECK(condition, message) \
  ((condition) ? void() : ::joist::internal::CheckFailed(__FILE__, __LINE__, #condition, message))
