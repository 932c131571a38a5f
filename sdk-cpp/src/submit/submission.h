// What a job server is sent.
#pragma once

#include <string>

#include "beam/runner_api.pb.h"
#include "joist/internal/graph.h"
#include "joist/model/protos.h"
#include "joist/options.h"

namespace org::apache::beam::model::job_management::v1 {
class PrepareJobRequest;
}

namespace joist::internal {

// `prefix` starts the ids of the coders, the windowing strategies and the environment. Transforms
// and collections have their names as ids.
pipeline_pb::Pipeline WriteGraph(const Graph& graph, const pipeline_pb::Environment& environment,
                                 const std::string& prefix);

job_pb::PrepareJobRequest MakeSubmission(const Graph& graph,
                                         const pipeline_pb::Environment& environment,
                                         const PipelineOptions& options);

}  // namespace joist::internal
