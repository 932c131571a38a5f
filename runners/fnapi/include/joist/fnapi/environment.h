// Which of Beam's environments Joist can start.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "joist/model/protos.h"

namespace org::apache::beam::model::pipeline::v1 {
class Environment;
}

namespace joist::internal {

// Stands for an SDK's own image, run with this machine's interpreter. It has a DockerPayload.
inline constexpr const char* kHostEnvironmentUrn = "joist:env:host:v1";

enum class DockerUse : uint8_t {
  kAllowed,
  kNever,  // An SDK's own image becomes a host environment, and any other is refused.
};

// The environment to start for a serialized Environment: itself, or the first alternative of an
// any-of that can be started, with DOCKER ones last. Otherwise an error with the fix. The result
// would be chosen again as it is. May take as long as starting an interpreter does.
absl::StatusOr<pipeline_pb::Environment> ChooseEnvironment(const std::string& serialized,
                                                           DockerUse docker = DockerUse::kAllowed);

}  // namespace joist::internal
