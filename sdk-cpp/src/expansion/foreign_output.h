#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "beam/runner_api.pb.h"
#include "joist/internal/graph.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Adds another SDK's collection to the outputs of the current transform, with that SDK's coder and
// windows. Fails if C++ functions cannot read it as the type whose coder is `native`.
absl::StatusOr<CollectionRef> AddForeignOutput(Graph& graph,
                                               const pipeline_pb::Components& components,
                                               const std::string& id, const CoderSpec& native);

}  // namespace joist::internal
