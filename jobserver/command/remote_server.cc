#include "remote_server.h"

#include <utility>

#include "joist/model/artifacts.h"
#include "joist/model/format.h"
#include "joist/model/job_channel.h"
#include "joist/model/rpc.h"
#include "journal.h"

namespace joist::internal {

RemoteServer::RemoteServer(std::string endpoint, std::shared_ptr<grpc::Channel> channel)
    : endpoint_(std::move(endpoint)), channel_(std::move(channel)) {}

absl::StatusOr<RemoteServer> RemoteServer::Connect(const std::string& endpoint) {
  JOIST_ASSIGN_OR_RETURN(const ClientCredentials credentials, ClientCredentials::FromEnvironment());
  JOIST_ASSIGN_OR_RETURN(auto channel, OpenJobChannel(endpoint, credentials));
  return RemoteServer(endpoint, std::move(channel));
}

absl::StatusOr<job_pb::JobInfo> RemoteServer::Find(const std::string& job) const {
  JOIST_ASSIGN_OR_RETURN(const auto jobs, Call(&Stub::GetJobs, job_pb::GetJobsRequest()));
  std::vector<const job_pb::JobInfo*> named;
  for (const job_pb::JobInfo& info : jobs.job_info()) {
    if (info.job_id() == job) return info;
    if (info.job_name() == job) named.push_back(&info);
  }
  if (named.empty()) return absl::NotFoundError(Format("The server has no job '{}'.", job));

  const job_pb::JobInfo& newest = *named.back();
  std::erase_if(named, [](const job_pb::JobInfo* info) { return IsFinal(info->state()); });
  if (named.size() <= 1) return named.empty() ? newest : *named.front();
  return absl::InvalidArgumentError(Format(
      "{} unfinished jobs are called '{}'. Give an id from `joist jobs`.", named.size(), job));
}

absl::Status RemoteServer::ReadEvents(
    const std::string& id, Until until,
    const std::function<void(const job_pb::JobMessagesResponse&)>& use) const {
  grpc::ClientContext call;
  if (until == Until::kNow) {
    call.AddMetadata(kHistoryOnlyKey, "true");
    call.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  }
  job_pb::JobMessagesRequest request;
  request.set_job_id(id);
  Stub stub(channel_);
  const auto stream = stub.GetMessageStream(&call, request);
  for (job_pb::JobMessagesResponse event; stream->Read(&event);) use(event);
  return Explain(stream->Finish());
}

absl::StatusOr<std::string> RemoteServer::Submit(const job_pb::PrepareJobRequest& request) const {
  JOIST_ASSIGN_OR_RETURN(const auto prepared, Call(&Stub::Prepare, request));
  ArtifactOffer offer(ArtifactOffer::Files::kAny);
  offer.Add(request.pipeline().components());
  JOIST_RETURN_IF_ERROR(Explain(offer.Stage(channel_, prepared.staging_session_token())));
  job_pb::RunJobRequest run;
  run.set_preparation_id(prepared.preparation_id());
  JOIST_ASSIGN_OR_RETURN(const auto running, Call(&Stub::Run, run));
  return running.job_id();
}

// The server's own refusals need no more words.
absl::Status RemoteServer::Explain(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::StatusCode::UNAVAILABLE:
    case grpc::StatusCode::DEADLINE_EXCEEDED:
    case grpc::StatusCode::UNIMPLEMENTED:
    case grpc::StatusCode::CANCELLED:
      return absl::UnavailableError(
          Format("Cannot reach a job server at {} ({}). Check --job_endpoint, and JOIST_TLS_CA if "
                 "it uses TLS.",
                 endpoint_, status.error_message()));
    default:
      return FromGrpcStatus(status);
  }
}

}  // namespace joist::internal
