// Which of Beam's environments Joist can start.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "joist/model/protos.h"

namespace org::apache::beam::model::pipeline::v1 {
class Environment;
}

namespace joist::internal {

// The PROCESS or EXTERNAL environment that a serialized Environment stands for: itself, or the
// first such alternative of an any-of. Otherwise kInvalidArgument, with the fix.
absl::StatusOr<pipeline_pb::Environment> ChooseEnvironment(const std::string& serialized);

}  // namespace joist::internal
