// How a submission becomes a durable job: a new one, an update, or an embedded one resumed.
#pragma once

#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "served_job.h"
#include "submission.h"

namespace joist::internal {

// Returns the job once it is stored and started. It is one of `jobs` if the submission resumed it.
// After a refusal those go on as they were. One call at a time.
absl::StatusOr<std::shared_ptr<ServedJob>> AdmitDurableJob(
    const JobRuntime& runtime, const std::vector<std::shared_ptr<ServedJob>>& jobs,
    const Submission& submission);

}  // namespace joist::internal
