#pragma once

#include <absl/status/statusor.h>

#include "graph.h"
#include "joist/model/protos.h"
#include "joist/plan/planner.h"

namespace joist::internal {

// The pipeline's primitive transforms, sorted. Refuses what is malformed or unknown; after that,
// every id that those transforms mention can be looked up in the pipeline.
absl::StatusOr<PlanGraph> ReadGraph(const pipeline_pb::Pipeline& pipeline);

}  // namespace joist::internal
