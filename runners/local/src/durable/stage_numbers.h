// Matches the stages of a plan with those whose progress is stored.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "durable/job_books.h"
#include "durable/job_keys.h"
#include "joist/plan/plan.h"

namespace joist::internal {

struct NumberedStage {
  StageNumber number = 0;
  std::string stored_name;
};

struct StageNumbers {
  std::vector<StageNumber> by_stage;
  std::vector<NumberedStage> absent;  // Stored, and not in the plan.
};

// Gives a number to each stage that has none yet.
absl::StatusOr<StageNumbers> NumberStages(const Plan& plan, JobBooks& books);

}  // namespace joist::internal
