// The directories in which a job's sinks write before they publish.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace joist::internal {

// Goes on past one that it cannot remove, and returns the first such failure.
absl::Status RemoveTemporaryDirectories(const std::vector<std::string>& directories);

}  // namespace joist::internal
