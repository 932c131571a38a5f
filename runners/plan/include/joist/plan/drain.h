// What an engine needs to know of a plan in order to drain it.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "joist/plan/plan.h"

namespace joist::internal {

// Fails, with the name of the transform, if a source that may never end cannot be told to.
absl::Status CheckCanDrain(const Plan& plan);

// The step of a drain program that comes before `process_id`. It reads the same side inputs.
inline std::string TruncatingStepId(const std::string& process_id) {
  return process_id + "/joist:truncate";
}

}  // namespace joist::internal
