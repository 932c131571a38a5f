// A job as JSON: what `joist --json` prints and the web API serves.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "beam/job_api.pb.h"
#include "joist/model/metrics.h"
#include "joist/model/protos.h"
#include "joist/model/stage_progress.h"

namespace joist::internal {

using Json = nlohmann::json;

// One line of ASCII, which is safe on a terminal whatever the strings hold.
std::string ToText(const Json& json);

// In RFC 3339, or null at either end of time.
Json TimeToJson(Timestamp time);

Json JobToJson(const std::string& id, const std::string& name, const job_pb::JobStateEvent& state);

// By the names of their flags. The server has hidden the secret ones.
Json OptionsToJson(const google::protobuf::Struct& options);

Json StagesToJson(const std::vector<StageProgress>& stages);

// A message has a "level" and a "text", and a change of state has a "state".
Json EventToJson(const job_pb::JobMessagesResponse& event);

// The user's counters, distributions and gauges.
Json UserMetricsToJson(const MetricSet& metrics);

}  // namespace joist::internal
