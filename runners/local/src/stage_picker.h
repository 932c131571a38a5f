// Which of a job's ready stages gets the next slot.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/plan/plan.h"

namespace joist::internal {

// Picks the stage furthest downstream, since finishing work frees memory and brings results sooner.
// Unbounded sources come last and take turns. No stage is passed over for ever.
class StagePicker {
 public:
  explicit StagePicker(const Plan& plan) : plan_(plan), passed_over_(plan.stages.size()) {}

  // `ready` must not be empty.
  StageId Pick(const std::vector<StageId>& ready);

 private:
  const Plan& plan_;
  std::vector<int64_t> passed_over_;  // By stage: how often, since it was last picked.
};

}  // namespace joist::internal
