#pragma once

#include <absl/status/statusor.h>

#include "beam/expansion_api.pb.h"
#include "joist/internal/served_transform.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Applies `transform` to the request's inputs, with its functions in `environment`.
absl::StatusOr<expansion_pb::ExpansionResponse> ExpandServed(
    const ServedTransform& transform, const expansion_pb::ExpansionRequest& request,
    const pipeline_pb::Environment& environment);

}  // namespace joist::internal
