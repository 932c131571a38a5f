// The answers of the web API. docs/operating.md gives its paths.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "job_table.h"
#include "report/job_json.h"

namespace joist::internal {

Json ListJobs(const JobTable& jobs);

// All that changes while the job runs, but for its messages.
Json StatusOf(const ServedJob& job);

// The user's transforms, and the stages that run them. Plans the pipeline anew.
absl::StatusOr<Json> GraphOf(const ServedJob& job);

// The events from a position on, and the position of the next.
Json LogsOf(const ServedJob& job, int64_t from);

Json SamplesOf(ServedJob& job, StageId stage);

}  // namespace joist::internal
