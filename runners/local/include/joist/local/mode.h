// The three ways to run one plan.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "joist/plan/plan.h"

namespace joist::internal {

enum class Mode : uint8_t {
  kBatch,       // Watermarks jump to the end, and a keyed stage waits for all of its input.
  kMicroBatch,  // The stages take turns, in order, round after round.
  kStreaming,   // All stages run at once.
};

// Batch if all of the plan is bounded, and otherwise streaming.
Mode DefaultMode(const Plan& plan);

// Refuses to run as a batch what may never end.
absl::Status CheckMode(const Plan& plan, Mode mode);

// Marks as bounded or unbounded whatever `mode` treats as such.
Plan AdaptToMode(Plan plan, Mode mode);

// Whether the stage can go on producing for ever, whatever its input.
inline bool IsUnboundedSource(const Stage& stage) {
  return stage.kind == Stage::Kind::kSplittable && !stage.is_bounded;
}

}  // namespace joist::internal
