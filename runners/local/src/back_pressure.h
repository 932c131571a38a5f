// Which sources have to wait for the stages that they feed.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/plan/plan.h"

namespace joist::internal {

enum class Backlog : uint8_t {
  kShort,
  kInProgress,  // Long, and the stage is working on it.
  kBlocked,     // Long, and it waits for a side input.
};

// Marks each stage whose output would add to a long backlog. A stage that a blocked one needs for
// its side input is not held up by any blocked stage, or both could wait for ever.
std::vector<bool> FindCongestedStages(const Plan& plan, const std::vector<Backlog>& backlogs);

}  // namespace joist::internal
