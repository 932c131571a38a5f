#include "submit/job_client.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "beam/job_api.grpc.pb.h"
#include "joist/model/artifacts.h"
#include "joist/model/durable_job.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "submit/progress_display.h"

namespace joist::internal {
namespace {

constexpr std::chrono::seconds kCallTimeout{60};
constexpr std::chrono::seconds kBelatedErrorTimeout{2};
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

// Follows one job's messages, over as many connections as it takes.
class MessageReader {
 public:
  MessageReader(const std::string& job_id, bool verbose, ProgressDisplay& display)
      : verbose_(verbose), display_(display), result_{.job_id = job_id} {}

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
      if (is_error || seen_until.empty() || message.time() > seen_until) Receive(message);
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
  void Receive(const job_pb::JobMessage& message) {
    using Message = job_pb::JobMessage;
    if (message.importance() == Message::JOB_MESSAGE_ERROR) {
      result_.error = message.message_text();
    } else if (message.importance() == Message::JOB_MESSAGE_WARNING) {
      display_.Print("warning: " + message.message_text());
    } else if (verbose_ && message.importance() >= Message::JOB_MESSAGE_DETAILED) {
      display_.Print(message.message_text());
    }
  }

  // Prism sends the reason after the state. Another server may leave the stream open and silent.
  void ReadBelatedError(grpc::ClientReader<job_pb::JobMessagesResponse>& stream,
                        grpc::ClientContext& context) {
    const std::future<void> reading = std::async(std::launch::async, [&] {
      job_pb::JobMessagesResponse event;
      while (result_.error.empty() && stream.Read(&event)) Receive(event.message_response());
    });
    if (reading.wait_for(kBelatedErrorTimeout) == std::future_status::timeout) context.TryCancel();
  }

  const bool verbose_;
  ProgressDisplay& display_;
  PipelineResult result_;
  std::string latest_time_;
  bool was_connected_ = false;
};

}  // namespace

JobClient::JobClient(std::string endpoint, std::shared_ptr<grpc::Channel> channel,
                     bool has_credentials)
    : endpoint_(std::move(endpoint)),
      channel_(std::move(channel)),
      has_credentials_(has_credentials) {}

absl::StatusOr<JobClient> JobClient::Connect(const std::string& endpoint,
                                             const std::string& token) {
  ClientCredentials credentials{.token = token};
  if (token.empty()) {
    JOIST_ASSIGN_OR_RETURN(credentials, ClientCredentials::FromEnvironment());
  }
  JOIST_ASSIGN_OR_RETURN(auto channel, OpenJobChannel(endpoint, credentials));
  return JobClient(endpoint, std::move(channel), !credentials.is_empty());
}

absl::StatusOr<std::string> JobClient::Submit(const job_pb::PrepareJobRequest& request) {
  JOIST_ASSIGN_OR_RETURN(const job_pb::PrepareJobResponse prepared,
                         Call(channel_, endpoint_, &job_pb::JobService::Stub::Prepare, request));
  if (const std::string& url = prepared.artifact_staging_endpoint().url(); !url.empty()) {
    ArtifactOffer offer;
    offer.Add(request.pipeline().components());
    // Credentials go only to the endpoint that the user has named.
    const auto channel = url == endpoint_ || has_credentials_ ? channel_ : OpenChannel(url);
    JOIST_RETURN_IF_ERROR(Explain(offer.Stage(channel, prepared.staging_session_token()), url));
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
  ProgressDisplay display(std::bind_front(&JobClient::FetchProgress, this, job_id));
  MessageReader reader(job_id, verbose, display);
  auto deadline = std::chrono::steady_clock::now() + kRestartTimeout;
  while (true) {
    const absl::Status status = reader.Read(channel_, stop);
    if (status.ok()) return reader.result();
    if (stop.stop_requested()) {
      return PipelineResult{.state = PipelineResult::State::kSuspended, .job_id = job_id};
    }
    const auto now = std::chrono::steady_clock::now();
    if (is_durable_ && reader.was_connected()) {
      display.Print(
          Format("warning: lost the job server at {}. Waiting for it to restart.", endpoint_));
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

std::vector<StageProgress> JobClient::FetchProgress(const std::string& job_id,
                                                    const std::stop_token& stop) const {
  grpc::ClientContext context;
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  job_pb::GetJobMetricsRequest request;
  request.set_job_id(job_id);
  const absl::StatusOr<job_pb::GetJobMetricsResponse> response =
      Call(context, channel_, endpoint_, &job_pb::JobService::Stub::GetJobMetrics, request);
  if (!response.ok()) return {};
  return ReadStageProgress(MetricsFromProto(response->metrics().attempted()));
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
