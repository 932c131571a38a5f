#include "durable/worker_pools.h"

#include "joist/fnapi/presence.h"
#include "joist/model/status.h"

namespace joist::internal {

absl::Status CheckWorkerPools(const Submission& submission) {
  for (const auto& [id, environment] : submission.environments) {
    JOIST_RETURN_IF_ERROR(CheckPoolIsPresent(environment));
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
