// All that a job's tasks need on a node that has nothing installed.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "job_spec.h"
#include "joist/cluster/cluster_engine.h"

namespace joist::internal {

// Replaces the path of each dependency of these serialized environments.
void RelocateArtifacts(
    std::map<std::string, std::string>& environments,
    const std::function<std::filesystem::path(const std::filesystem::path&)>& relocate);

// The worker, the staged artifacts, their shared libraries, the spec and the graph, by name. The
// last two are written into `directory`.
absl::StatusOr<std::map<std::string, std::filesystem::path>> GatherJobFiles(
    const ClusterJob& job, JobSpec spec, const std::filesystem::path& directory);

}  // namespace joist::internal
