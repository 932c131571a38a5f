// Cleaning up after a process that replaces itself with another program, and may then be killed.
#pragma once

#include <filesystem>

#include <absl/status/status.h>

namespace joist::internal {

// Leaves a child that removes `directory` once this process has ended, however it ends. The child
// stays in the process group, and only SIGKILL stops it.
absl::Status RemoveAfterThisProcess(const std::filesystem::path& directory);

}  // namespace joist::internal
