// One jar that holds a whole job, for Flink to bring to each node as it does any other.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <absl/status/status.h>

namespace joist::internal {

// Writes a copy of `adapter` that also has `files` under joist-job/. They are not compressed, which
// would take longer than sending them.
absl::Status WriteJobJar(const std::filesystem::path& adapter,
                         const std::map<std::string, std::filesystem::path>& files,
                         const std::filesystem::path& jar);

}  // namespace joist::internal
