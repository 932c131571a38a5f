// The subcommands that start and stop jobs.

#include <iostream>

#include "commands.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "output.h"
#include "pipeline_file.h"
#include "remote_server.h"
#include "settings.h"

namespace joist::internal {
namespace {

using State = job_pb::JobState::Enum;
using Stub = RemoteServer::Stub;

void PrintState(const std::string& id, State state, bool as_json) {
  if (as_json) {
    PrintJson({{"id", id}, {"state", job_pb::JobState::Enum_Name(state)}});
  } else {
    std::cout << job_pb::JobState::Enum_Name(state) << '\n';
  }
}

// Meanwhile the job's warnings and its error go to standard error.
absl::StatusOr<State> AwaitEnd(const RemoteServer& server, const std::string& id, bool as_json) {
  State state = job_pb::JobState::UNSPECIFIED;
  const auto note = [&](const job_pb::JobMessagesResponse& event) {
    if (event.has_state_response()) state = event.state_response().state();
    if (event.message_response().importance() < job_pb::JobMessage::JOB_MESSAGE_WARNING) return;
    std::cerr << (as_json ? ToText(EventToJson(event)) : DescribeEvent(event)) << '\n';
  };
  JOIST_RETURN_IF_ERROR(server.ReadEvents(id, RemoteServer::Until::kEnd, note));
  return state;
}

// `goal` is the state in which the job is meant to end.
template <typename Request, typename Response>
absl::Status Stop(const ClientFlags& flags, RemoteServer::Method<Request, Response> method,
                  State goal) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const job_pb::JobInfo job, server.Find(flags.job));
  JOIST_ASSIGN_OR_RETURN(const Response response, server.CallFor(job.job_id(), method));
  State state = response.state();
  if (flags.wait) {
    JOIST_ASSIGN_OR_RETURN(state, AwaitEnd(server, job.job_id(), flags.json));
  }
  PrintState(job.job_id(), state, flags.json);
  return flags.wait && state != goal ? VerdictOn(job.job_id(), state) : absl::OkStatus();
}

absl::StatusOr<job_pb::PrepareJobRequest> MakeRequest(const SubmitFlags& flags) {
  job_pb::PrepareJobRequest request;
  JOIST_ASSIGN_OR_RETURN(*request.mutable_pipeline(), ReadPipelineFile(flags.file));
  request.set_job_name(flags.job_name.empty() ? flags.file.stem().string() : flags.job_name);
  for (const std::string& option : flags.options) {
    const size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError("--option must have the form NAME=VALUE.");
    }
    auto& fields = *request.mutable_pipeline_options()->mutable_fields();
    fields[OptionKey(option.substr(0, equals))].set_string_value(option.substr(equals + 1));
  }
  return request;
}

}  // namespace

absl::Status RunCancel(const ClientFlags& flags) {
  return Stop(flags, &Stub::Cancel, job_pb::JobState::CANCELLED);
}

absl::Status RunDrain(const ClientFlags& flags) {
  return Stop(flags, &Stub::Drain, job_pb::JobState::DRAINED);
}

absl::Status RunSubmit(const ClientFlags& flags, const SubmitFlags& submit) {
  JOIST_ASSIGN_OR_RETURN(const job_pb::PrepareJobRequest request, MakeRequest(submit));
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const std::string id, server.Submit(request));
  if (flags.json) {
    PrintJson({{"id", id}});
  } else {
    std::cout << PrintableLine(id) << '\n' << std::flush;
  }
  if (!flags.wait) return absl::OkStatus();
  JOIST_ASSIGN_OR_RETURN(const State state, AwaitEnd(server, id, flags.json));
  PrintState(id, state, flags.json);
  return VerdictOn(id, state);
}

}  // namespace joist::internal
