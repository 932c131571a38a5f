// The files that a cluster job needs from this machine. An error says how to get what is missing.
//
// They are looked for under $JOIST_HOME, then in the directory above this program's, and then in
// that above each directory of the PATH.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

namespace joist::internal {

// bin/joist-worker.
absl::StatusOr<std::filesystem::path> FindWorkerProgram();

// lib/joist/joist-ENGINE.jar.
absl::StatusOr<std::filesystem::path> FindAdapterJar(const std::string& engine);

// The directory of an engine's own jars: `jars` under the directory that the environment variable
// `home` names, or else under ENGINE/, where scripts/setup.d/ENGINE puts it.
absl::StatusOr<std::filesystem::path> FindDistribution(const std::string& engine,
                                                       const std::string& home,
                                                       const std::string& jars);

// The java command, from $JAVA_HOME or the PATH.
absl::StatusOr<std::filesystem::path> FindJava();

}  // namespace joist::internal
