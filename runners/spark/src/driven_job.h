// One job's conversation with a Spark driver.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <absl/status/status.h>

#include "channel.h"
#include "joist/cluster/cluster_engine.h"

namespace joist::internal {

// The directory that --checkpoint_dir names. Empty unless that is an absolute path or a file URL.
std::optional<std::filesystem::path> AsSharedPath(const std::string& checkpoint_directory);

// The driver starts the job from its latest checkpoint, unless it runs it already.
void SubmitToDriver(const ClusterJob& job, const DriverChannel& driver);

// Relays between the two until the job has an outcome. Empty if the driver goes away before that.
std::optional<absl::Status> FollowInDriver(DriverChannel& driver, JobMonitor& monitor);

}  // namespace joist::internal
