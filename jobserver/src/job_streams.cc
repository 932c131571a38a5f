#include "job_streams.h"

#include <optional>

#include "joist/model/job_channel.h"
#include "joist/model/rpc.h"
#include "with_job.h"

namespace joist::internal {
namespace {

using grpc::ServerContext;
using StateCall = grpc::ServerSplitStreamer<job_pb::GetJobStateRequest, job_pb::JobStateEvent>;
using StateCallRunner =
    grpc::internal::SplitServerStreamingHandler<job_pb::GetJobStateRequest, job_pb::JobStateEvent>;

// How often a stream with no news checks that its client is still there.
constexpr absl::Duration kClientCheckInterval = absl::Seconds(1);

// How long a state stream that cannot be written to holds up the job's message streams. It is less
// than a stopping server gives its clients to hear of their jobs' end.
constexpr absl::Duration kStateStreamPatience = absl::Milliseconds(500);

grpc::Status StreamStates(const Journal& journal, const ServerContext& context, StateCall& call) {
  JobState sent = job_pb::JobState::UNSPECIFIED;
  while (!IsFinal(sent)) {
    const job_pb::JobStateEvent event = journal.AwaitChange(sent, kClientCheckInterval);
    const bool has_client = event.state() == sent ? !context.IsCancelled() : call.Write(event);
    if (!has_client) return grpc::Status::CANCELLED;
    sent = event.state();
  }
  return grpc::Status::OK;
}

}  // namespace

// Counts a state stream as open for as long as it lives.
class JobStreams::OpenStateStream {
 public:
  OpenStateStream(JobStreams& streams, const std::string& job_id) : streams_(streams) {
    const absl::MutexLock lock(&streams_.mutex_);
    entry_ = streams_.followed_jobs_.insert(job_id);
  }

  OpenStateStream(const OpenStateStream&) = delete;
  OpenStateStream& operator=(const OpenStateStream&) = delete;

  ~OpenStateStream() {
    const absl::MutexLock lock(&streams_.mutex_);
    streams_.followed_jobs_.erase(entry_);
  }

 private:
  JobStreams& streams_;
  std::multiset<std::string>::iterator entry_;
};

class JobStreams::StateHandler final : public grpc::internal::MethodHandler {
 public:
  explicit StateHandler(JobStreams& streams) : streams_(streams) {}

  void RunHandler(const HandlerParameter& parameter) override {
    std::optional<OpenStateStream> open;  // Outlives the runner, which sends the status.
    StateCallRunner runner([&](ServerContext* context, StateCall* call) {
      job_pb::GetJobStateRequest request;
      if (!call->Read(&request)) {
        return ToGrpcStatus(absl::InvalidArgumentError("The client sent no GetJobStateRequest."));
      }
      return WithJob(streams_.jobs_, request.job_id(), [&](const ServedJob& job) {
        open.emplace(streams_, job.id());
        return StreamStates(job.journal(), *context, *call);
      });
    });
    runner.RunHandler(parameter);
  }

 private:
  JobStreams& streams_;
};

std::unique_ptr<grpc::internal::MethodHandler> JobStreams::MakeStateHandler() {
  return std::make_unique<StateHandler>(*this);
}

grpc::Status JobStreams::StreamMessages(const ServedJob& job, const ServerContext& context,
                                        grpc::ServerWriter<job_pb::JobMessagesResponse>& writer) {
  const Journal& journal = job.journal();
  const bool is_history_only = context.client_metadata().contains(kHistoryOnlyKey);
  Journal::Cursor cursor;
  while (!context.IsCancelled()) {
    for (const job_pb::JobMessagesResponse& entry : journal.Read(cursor, kClientCheckInterval)) {
      const bool is_last = IsFinal(entry.state_response().state());
      if (is_last && !is_history_only) AwaitEndOfStateStreams(job.id());
      if (!writer.Write(entry)) return grpc::Status::CANCELLED;
      if (is_last) return grpc::Status::OK;
    }
    if (is_history_only) return grpc::Status::OK;
  }
  return grpc::Status::CANCELLED;
}

void JobStreams::AwaitEndOfStateStreams(const std::string& job_id) {
  const absl::MutexLock lock(&mutex_);
  const auto have_ended = [&] { return !followed_jobs_.contains(job_id); };
  mutex_.AwaitWithTimeout(absl::Condition(&have_ended), kStateStreamPatience);
}

}  // namespace joist::internal
