// The subcommands that only look at jobs.

#include <iostream>

#include <absl/strings/str_join.h>

#include "commands.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/proto_conversion.h"
#include "output.h"
#include "remote_server.h"
#include "report/user_metrics.h"

namespace joist::internal {
namespace {

using Stub = RemoteServer::Stub;
using Until = RemoteServer::Until;

struct History {
  job_pb::JobStateEvent state;
  std::string error;
};

absl::StatusOr<History> ReadHistory(const RemoteServer& server, const std::string& id,
                                    Until until) {
  History history;
  JOIST_RETURN_IF_ERROR(server.ReadEvents(id, until, [&](const job_pb::JobMessagesResponse& event) {
    if (event.has_state_response()) history.state = event.state_response();
    if (event.message_response().importance() == job_pb::JobMessage::JOB_MESSAGE_ERROR) {
      history.error = event.message_response().message_text();
    }
  }));
  return history;
}

void PrintStatus(const job_pb::JobInfo& job, const History& history,
                 const std::vector<StageProgress>& stages) {
  std::cout << Format("{} ('{}') is {}.\n", PrintableLine(job.job_id()),
                      PrintableLine(job.job_name()),
                      job_pb::JobState::Enum_Name(history.state.state()));
  for (const StageProgress& stage : stages) {
    std::cout << DescribeProgress(stage, stages.size()) << '\n';
    if (!stage.hold.empty()) std::cout << "      " << PrintableLine(stage.hold) << '\n';
  }
  if (!history.error.empty()) std::cout << Printable(history.error) << '\n';
}

std::string DescribeValues(const UserMetric& metric) {
  if (metric.values.size() == 1) return std::to_string(metric.values.front().second);
  return absl::StrJoin(metric.values, " ", absl::PairFormatter("="));
}

}  // namespace

absl::Status RunJobs(const ClientFlags& flags) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const auto jobs, server.Call(&Stub::GetJobs, job_pb::GetJobsRequest()));
  Json list = Json::array();
  for (const job_pb::JobInfo& job : jobs.job_info()) {
    const auto state = server.CallFor(job.job_id(), &Stub::GetState);
    if (absl::IsNotFound(state.status())) continue;  // It has just been forgotten.
    JOIST_RETURN_IF_ERROR(state.status());
    list.push_back(JobToJson(job.job_id(), job.job_name(), *state));
  }
  if (flags.json) {
    PrintJson(list);
    return absl::OkStatus();
  }
  std::vector<std::vector<std::string>> rows = {{"ID", "STATE", "SINCE", "NAME"}};
  for (const Json& job : list) rows.push_back({job["id"], job["state"], job["since"], job["name"]});
  PrintTable(rows);
  return absl::OkStatus();
}

absl::Status RunStatus(const ClientFlags& flags) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const job_pb::JobInfo job, server.Find(flags.job));
  JOIST_ASSIGN_OR_RETURN(const History history,
                         ReadHistory(server, job.job_id(), flags.wait ? Until::kEnd : Until::kNow));
  JOIST_ASSIGN_OR_RETURN(const auto report, server.CallFor(job.job_id(), &Stub::GetJobMetrics));
  const auto stages = ReadStageProgress(MetricsFromProto(report.metrics().attempted()));
  if (flags.json) {
    Json status = JobToJson(job.job_id(), job.job_name(), history.state);
    status["options"] = OptionsToJson(job.pipeline_options());
    status["stages"] = StagesToJson(stages);
    if (!history.error.empty()) status["error"] = history.error;
    PrintJson(status);
  } else {
    PrintStatus(job, history, stages);
  }
  return flags.wait ? VerdictOn(job.job_id(), history.state.state()) : absl::OkStatus();
}

absl::Status RunLogs(const ClientFlags& flags) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const job_pb::JobInfo job, server.Find(flags.job));
  job_pb::JobState::Enum state = job.state();
  const auto print = [&](const job_pb::JobMessagesResponse& event) {
    if (event.has_state_response()) state = event.state_response().state();
    std::cout << (flags.json ? ToText(EventToJson(event)) : DescribeEvent(event)) << '\n'
              << std::flush;
  };
  JOIST_RETURN_IF_ERROR(
      server.ReadEvents(job.job_id(), flags.wait ? Until::kEnd : Until::kNow, print));
  return flags.wait ? VerdictOn(job.job_id(), state) : absl::OkStatus();
}

absl::Status RunMetrics(const ClientFlags& flags, bool wants_attempted) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const job_pb::JobInfo job, server.Find(flags.job));
  JOIST_ASSIGN_OR_RETURN(const auto report, server.CallFor(job.job_id(), &Stub::GetJobMetrics));
  const MetricSet metrics = MetricsFromProto(wants_attempted ? report.metrics().attempted()
                                                             : report.metrics().committed());
  if (flags.json) {
    PrintJson(UserMetricsToJson(metrics));
    return absl::OkStatus();
  }
  std::vector<std::vector<std::string>> rows = {{"TRANSFORM", "NAMESPACE", "NAME", "VALUE"}};
  for (const UserMetric& metric : ListUserMetrics(metrics)) {
    rows.push_back({metric.transform, metric.name_space, metric.name, DescribeValues(metric)});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

}  // namespace joist::internal
