#pragma once

#include <absl/status/status.h>

namespace joist::internal {

// Fails unless joist::Init() was called, without which this program cannot be a worker.
absl::Status CheckInitialized();

}  // namespace joist::internal
