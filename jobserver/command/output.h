// What the subcommands print. Whatever came from a job is made safe for a terminal here.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "beam/job_api.pb.h"
#include "report/job_json.h"

namespace joist::internal {

void PrintJson(const Json& json);

// The first row is the heading.
void PrintTable(const std::vector<std::vector<std::string>>& rows);

// Lines after a message's first are indented, so that none can pass for another message.
std::string DescribeEvent(const job_pb::JobMessagesResponse& event);

// The error that gives `joist` its exit status, unless the job is running or has succeeded.
absl::Status VerdictOn(const std::string& id, job_pb::JobState::Enum state);

}  // namespace joist::internal
