// What a job server is sent.
#pragma once

#include <string>

#include "joist/internal/graph.h"
#include "joist/model/protos.h"
#include "joist/options.h"

namespace org::apache::beam::model::job_management::v1 {
class PrepareJobRequest;
}

namespace joist::internal {

// The path under which this process can always read its own program.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

struct EnvironmentChoice {
  std::string urn;
  std::string target;  // The worker pool, the image or the command.
  bool stages_program = false;
};

job_pb::PrepareJobRequest MakeSubmission(const Graph& graph, const EnvironmentChoice& environment,
                                         const PipelineOptions& options);

}  // namespace joist::internal
