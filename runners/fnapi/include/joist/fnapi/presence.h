// Whether the command or the pool that an environment names is there, without starting a worker.
#pragma once

#include <absl/status/status.h>

#include "joist/fnapi/environment.h"

namespace joist::internal {

// Fails if a PROCESS environment's command is not an executable file. Other kinds pass.
absl::Status CheckCommandIsPresent(const pipeline_pb::Environment& environment);

// kUnavailable, with the address, if an EXTERNAL environment's pool takes no connection within a
// few seconds. Other kinds pass.
absl::Status CheckPoolIsPresent(const pipeline_pb::Environment& environment);

}  // namespace joist::internal
