#include "joist/plan/drain.h"

#include "joist/model/drain.h"
#include "joist/model/format.h"

namespace joist::internal {

absl::Status CheckCanDrain(const Plan& plan) {
  for (const Stage& stage : plan.stages) {
    if (stage.kind != Stage::Kind::kSplittable || stage.is_bounded || stage.drain_program) continue;
    return absl::FailedPreconditionError(
        Format("The job cannot be drained: '{}' may never end, and its SDK lacks the capability "
               "{}. Use a newer SDK, or cancel the job.",
               stage.transform_names.at(0), urn::kTruncateSized));
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
