// Whether the pools of a job's EXTERNAL environments are there.
#pragma once

#include <absl/status/status.h>

#include "submission.h"

namespace joist::internal {

// kUnavailable, with the address, if one takes no connection within a few seconds.
absl::Status CheckWorkerPools(const Submission& submission);

}  // namespace joist::internal
