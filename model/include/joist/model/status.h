// Propagation of absl::Status.
#pragma once

#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace joist::internal {

// Debian builds Abseil with a string_view of its own, which does not convert to or from std's.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

}  // namespace joist::internal

#define JOIST_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status joist_status = (expression); !joist_status.ok()) { \
      return joist_status;                                              \
    }                                                                   \
  } while (false)

// JOIST_ASSIGN_OR_RETURN(Plan plan, MakePlan(pipeline));
#define JOIST_ASSIGN_OR_RETURN(target, expression) \
  JOIST_ASSIGN_OR_RETURN_AS(JOIST_CONCAT(joist_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define JOIST_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define JOIST_CONCAT(a, b) JOIST_CONCAT_EXPANDED(a, b)
#define JOIST_CONCAT_EXPANDED(a, b) a##b
