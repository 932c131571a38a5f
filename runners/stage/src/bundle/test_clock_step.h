#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "keyed/keyed_step.h"
#include "stage_context.h"

namespace joist::internal {

// Translates processing-time timers between the SDK's real clock and a TestStream's, which stands
// at `test_time`, so that a timer is as far in the future on both. Requires context.sdk_clock.
absl::StatusOr<std::unique_ptr<KeyedStep>> OnTestClock(const StageContext& context,
                                                       Timestamp test_time,
                                                       std::unique_ptr<KeyedStep> step);

}  // namespace joist::internal
