// One jar that holds a whole job, for Flink to bring to each node as it does any other.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include <absl/status/status.h>

namespace joist::internal {

enum class JarContents : uint8_t {
  kFiles,
  kLinks,  // Of all but the graph, only the path, as links/NAME. For a cluster on this machine.
};

// Writes a copy of `adapter` that also has `files` under joist-job/. They are not compressed, which
// would take longer than sending them.
absl::Status WriteJobJar(const std::filesystem::path& adapter,
                         const std::map<std::string, std::filesystem::path>& files,
                         JarContents contents, const std::filesystem::path& jar);

}  // namespace joist::internal
