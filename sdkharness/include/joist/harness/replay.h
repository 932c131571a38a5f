// Runs a saved bundle again, alone, on the calling thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace joist::internal {

// The file, if these arguments ask for a replay.
std::optional<std::string> ParseReplayArguments(const std::vector<std::string>& arguments);

// Prints the outcome, and returns the process's exit code.
int ReplayBundle(const std::string& path);

}  // namespace joist::internal
