// From Beam's windowing strategy to the model's. Link joist_model_proto.
#pragma once

#include <optional>

#include "joist/model/protos.h"
#include "joist/model/windowing.h"

namespace org::apache::beam::model::pipeline::v1 {
class WindowingStrategy;
}

namespace joist::internal {

// Returns nothing if the trigger is incomplete or unknown.
std::optional<Windowing> WindowingFromProto(const pipeline_pb::WindowingStrategy& proto);

}  // namespace joist::internal
