// Follows a job on Flink until it ends.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "joist/cluster/cluster_engine.h"
#include "rest_api.h"

namespace joist::internal {

// Passes on its reports and restarts, carries out the monitor's requests, and returns its outcome.
absl::Status WatchFlinkJob(const FlinkRestApi& api, const std::string& job_id, Mode mode,
                           JobMonitor& monitor);

}  // namespace joist::internal
