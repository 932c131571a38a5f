#include "submit/job_client.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <thread>

#include "beam/artifact_api.grpc.pb.h"
#include "beam/job_api.grpc.pb.h"
#include "joist/model/durable_job.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "submit/artifacts.h"

namespace joist::internal {
namespace {

using StagingStream =
    grpc::ClientReaderWriter<job_pb::ArtifactResponseWrapper, job_pb::ArtifactRequestWrapper>;

constexpr std::chrono::seconds kCallTimeout{60};
constexpr std::chrono::seconds kBelatedErrorTimeout{2};
constexpr std::chrono::minutes kStagingTimeout{10};
constexpr std::chrono::seconds kRestartTimeout{60};
constexpr std::chrono::milliseconds kReconnectPause{100};

// The server's own refusals need no more words.
absl::Status Explain(const grpc::Status& status, const std::string& endpoint) {
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE ||
      status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    return absl::UnavailableError(
        Format("cannot reach the job server at {} ({}). Start one with `joist serve`, or leave out "
               "--job_endpoint to run in this process",
               endpoint, status.error_message()));
  }
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED && status.error_message().empty()) {
    return absl::UnimplementedError(Format("{} is not a Beam job server", endpoint));
  }
  return FromGrpcStatus(status);
}

template <typename Request, typename Response>
using Method = grpc::Status (job_pb::JobService::Stub::*)(grpc::ClientContext*, const Request&,
                                                          Response*);

template <typename Request, typename Response>
absl::StatusOr<Response> Call(grpc::ClientContext& context,
                              const std::shared_ptr<grpc::Channel>& channel,
                              const std::string& endpoint, Method<Request, Response> method,
                              const Request& request) {
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  job_pb::JobService::Stub stub(channel);
  Response response;
  JOIST_RETURN_IF_ERROR(Explain((stub.*method)(&context, request, &response), endpoint));
  return response;
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(const std::shared_ptr<grpc::Channel>& channel,
                              const std::string& endpoint, Method<Request, Response> method,
                              const Request& request) {
  grpc::ClientContext context;
  return Call(context, channel, endpoint, method, request);
}

absl::Status SendArtifact(const ArtifactOffer& offer, const job_pb::GetArtifactRequest& request,
                          StagingStream& stream) {
  job_pb::ArtifactResponseWrapper reply;
  job_pb::GetArtifactResponse& part = *reply.mutable_get_artifact_response();
  JOIST_RETURN_IF_ERROR(offer.Read(request.artifact(), [&](std::string chunk) {
    part.set_data(std::move(chunk));
    return stream.Write(reply);
  }));
  part.clear_data();
  reply.set_is_last(true);
  stream.Write(reply);
  return absl::OkStatus();
}

absl::Status StageArtifacts(const std::shared_ptr<grpc::Channel>& channel,
                            const std::string& endpoint, const std::string& token,
                            const ArtifactOffer& offer) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kStagingTimeout);
  job_pb::ArtifactStagingService::Stub stub(channel);
  const std::unique_ptr<StagingStream> stream = stub.ReverseArtifactRetrievalService(&context);
  job_pb::ArtifactResponseWrapper hello;
  hello.set_staging_token(token);
  stream->Write(hello);

  job_pb::ArtifactRequestWrapper request;
  while (stream->Read(&request)) {
    if (request.has_get_artifact()) {
      JOIST_RETURN_IF_ERROR(SendArtifact(offer, request.get_artifact(), *stream));
    } else {
      job_pb::ArtifactResponseWrapper reply;
      *reply.mutable_resolve_artifact_response()->mutable_replacements() =
          request.resolve_artifact().artifacts();
      stream->Write(reply);
    }
  }
  return Explain(stream->Finish(), endpoint);
}

std::optional<PipelineResult::State> FinalState(job_pb::JobState::Enum state) {
  switch (state) {
    case job_pb::JobState::DONE:
      return PipelineResult::State::kDone;
    case job_pb::JobState::DRAINED:
      return PipelineResult::State::kDrained;
    case job_pb::JobState::UPDATED:
      return PipelineResult::State::kUpdated;
    case job_pb::JobState::FAILED:
      return PipelineResult::State::kFailed;
    case job_pb::JobState::CANCELLED:
      return PipelineResult::State::kCancelled;
    default:
      return std::nullopt;
  }
}

void Receive(const job_pb::JobMessage& message, bool verbose, PipelineResult& result) {
  using Message = job_pb::JobMessage;
  if (message.importance() == Message::JOB_MESSAGE_ERROR) {
    result.error = message.message_text();
  } else if (message.importance() == Message::JOB_MESSAGE_WARNING) {
    std::fprintf(stderr, "warning: %s\n", message.message_text().c_str());
  } else if (verbose && message.importance() >= Message::JOB_MESSAGE_DETAILED) {
    std::fprintf(stderr, "%s\n", message.message_text().c_str());
  }
}

// Follows one job's messages, over as many connections as it takes.
class MessageReader {
 public:
  MessageReader(const std::string& job_id, bool verbose)
      : verbose_(verbose), result_{.job_id = job_id} {}

  // OK once the job has ended.
  absl::Status Read(const std::shared_ptr<grpc::Channel>& channel, const std::stop_token& stop) {
    grpc::ClientContext context;
    const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
    job_pb::JobService::Stub stub(channel);
    job_pb::JobMessagesRequest request;
    request.set_job_id(result_.job_id);
    const auto stream = stub.GetMessageStream(&context, request);

    const std::string seen_until = latest_time_;  // The server replays the job's history.
    job_pb::JobMessagesResponse event;
    for (was_connected_ = false; stream->Read(&event); was_connected_ = true) {
      const job_pb::JobMessage& message = event.message_response();
      const bool is_error = message.importance() == job_pb::JobMessage::JOB_MESSAGE_ERROR;
      if (is_error || seen_until.empty() || message.time() > seen_until) {
        Receive(message, verbose_, result_);
      }
      latest_time_ = std::max(latest_time_, message.time());
      if (const auto state = FinalState(event.state_response().state())) {
        result_.state = *state;
        if (*state == PipelineResult::State::kFailed && result_.error.empty()) {
          ReadBelatedError(*stream, context);
        }
        return absl::OkStatus();
      }
    }
    const absl::Status status = FromGrpcStatus(stream->Finish());
    return status.ok() ? absl::UnavailableError("it closed the stream") : status;
  }

  bool was_connected() const { return was_connected_; }  // In the last Read().
  const PipelineResult& result() const { return result_; }

 private:
  // Prism sends the reason after the state. Another server may leave the stream open and silent.
  void ReadBelatedError(grpc::ClientReader<job_pb::JobMessagesResponse>& stream,
                        grpc::ClientContext& context) {
    const std::future<void> reading = std::async(std::launch::async, [&] {
      job_pb::JobMessagesResponse event;
      while (result_.error.empty() && stream.Read(&event)) {
        Receive(event.message_response(), verbose_, result_);
      }
    });
    if (reading.wait_for(kBelatedErrorTimeout) == std::future_status::timeout) context.TryCancel();
  }

  const bool verbose_;
  PipelineResult result_;
  std::string latest_time_;
  bool was_connected_ = false;
};

}  // namespace

JobClient::JobClient(const std::string& endpoint)
    : endpoint_(endpoint), channel_(OpenChannel(endpoint)) {}

absl::StatusOr<std::string> JobClient::Submit(const job_pb::PrepareJobRequest& request) {
  JOIST_ASSIGN_OR_RETURN(const job_pb::PrepareJobResponse prepared,
                         Call(channel_, endpoint_, &job_pb::JobService::Stub::Prepare, request));
  if (const std::string& url = prepared.artifact_staging_endpoint().url(); !url.empty()) {
    ArtifactOffer offer;
    offer.Add(request.pipeline().components());
    JOIST_RETURN_IF_ERROR(StageArtifacts(url == endpoint_ ? channel_ : OpenChannel(url), url,
                                         prepared.staging_session_token(), offer));
  }
  job_pb::RunJobRequest run;
  run.set_preparation_id(prepared.preparation_id());
  grpc::ClientContext context;
  JOIST_ASSIGN_OR_RETURN(const job_pb::RunJobResponse running,
                         Call(context, channel_, endpoint_, &job_pb::JobService::Stub::Run, run));
  is_durable_ = context.GetServerInitialMetadata().contains(kDurableJobKey);
  return running.job_id();
}

absl::StatusOr<PipelineResult> JobClient::Wait(const std::string& job_id, bool verbose,
                                               const std::stop_token& stop) const {
  MessageReader reader(job_id, verbose);
  auto deadline = std::chrono::steady_clock::now() + kRestartTimeout;
  while (true) {
    const absl::Status status = reader.Read(channel_, stop);
    if (status.ok()) return reader.result();
    if (stop.stop_requested()) {
      return PipelineResult{.state = PipelineResult::State::kSuspended, .job_id = job_id};
    }
    const auto now = std::chrono::steady_clock::now();
    if (is_durable_ && reader.was_connected()) {
      std::fprintf(stderr, "warning: lost the job server at %s. Waiting for it to restart.\n",
                   endpoint_.c_str());
      deadline = now + kRestartTimeout;
    }
    if (!is_durable_ || absl::IsNotFound(status) || now > deadline) {
      return absl::UnavailableError(Format("lost the job server at {} before job {} ended: {}",
                                           endpoint_, job_id, status.message()));
    }
    std::this_thread::sleep_for(kReconnectPause);
    grpc::experimental::ChannelResetConnectionBackoff(channel_.get());
  }
}

absl::Status JobClient::Cancel(const std::string& job_id) const {
  job_pb::CancelJobRequest request;
  request.set_job_id(job_id);
  return Call(channel_, endpoint_, &job_pb::JobService::Stub::Cancel, request).status();
}

absl::Status JobClient::Drain(const std::string& job_id) const {
  job_pb::DrainJobRequest request;
  request.set_job_id(job_id);
  return Call(channel_, endpoint_, &job_pb::JobService::Stub::Drain, request).status();
}

absl::StatusOr<MetricSet> JobClient::CommittedMetrics(const std::string& job_id) const {
  job_pb::GetJobMetricsRequest request;
  request.set_job_id(job_id);
  JOIST_ASSIGN_OR_RETURN(
      const job_pb::GetJobMetricsResponse response,
      Call(channel_, endpoint_, &job_pb::JobService::Stub::GetJobMetrics, request));
  return MetricsFromProto(response.metrics().committed());
}

}  // namespace joist::internal
