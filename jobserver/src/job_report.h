// A job's statistics, as its clients see them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "beam/job_api.pb.h"
#include "joist/local/engine.h"
#include "joist/model/protos.h"

namespace joist::internal {

// The harnesses' metrics and the engine's own. The PTRANSFORM label holds the user's name for a
// transform in place of its id, since that is what the SDKs' step filters compare. Only the
// attempted ones say what each stage is doing now. `activity` may be empty.
job_pb::MetricResults ReportMetrics(const JobStatistics& statistics,
                                    const std::vector<StageActivity>& activity,
                                    const std::map<std::string, std::string>& transform_names);

// One line for each stage that ran.
std::vector<std::string> SummarizeStages(const std::vector<StageStatistics>& stages);

}  // namespace joist::internal
