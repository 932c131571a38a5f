// Whether one pipeline can go on from the stored progress of another. Pure functions.
#pragma once

#include <absl/status/status.h>

#include "beam/runner_api.pb.h"
#include "joist/local/mode.h"
#include "joist/model/protos.h"
#include "joist/plan/plan.h"

namespace joist::internal {

struct JobVersion {
  const pipeline_pb::Pipeline& pipeline;
  const Plan& plan;
  Mode mode;
};

// OK only if `next` loses, doubles and misreads nothing, however far `old` has got. Otherwise
// kFailedPrecondition, with the first reason in the user's transform names.
absl::Status CheckUpdate(const JobVersion& old, const JobVersion& next);

// OK if the two pipelines differ only in their environments and in the names of their sinks'
// temporary directories, as those of two runs of one program do.
absl::Status CheckSamePipeline(const JobVersion& old, const JobVersion& next);

}  // namespace joist::internal
