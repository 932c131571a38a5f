// The EXTERNAL environment: a worker pool runs each harness. LOOPBACK arrives as this too.

#include <absl/time/clock.h>

#include "beam/fn_api.grpc.pb.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "launcher.h"

namespace joist::internal {
namespace {

constexpr absl::Duration kStopTimeout = absl::Seconds(5);

class PoolLauncher final : public Launcher {
 public:
  explicit PoolLauncher(const LaunchRequest& request) {
    pipeline_pb::ExternalPayload payload;
    payload.ParseFromString(request.environment.payload());
    address_ = payload.endpoint().url();
    pool_ = fn_pb::BeamFnExternalWorkerPool::NewStub(OpenChannel(address_));

    start_.set_worker_id(request.worker_id);
    start_.mutable_control_endpoint()->set_url(request.endpoint);
    start_.mutable_logging_endpoint()->set_url(request.endpoint);
    start_.mutable_artifact_endpoint()->set_url(request.endpoint);
    start_.mutable_provision_endpoint()->set_url(request.endpoint);
    *start_.mutable_params() = payload.params();
    start_context_.set_deadline(absl::ToChronoTime(absl::Now() + request.timeout));
  }

  absl::Status Launch() override {
    fn_pb::StartWorkerResponse response;
    const grpc::Status status = pool_->StartWorker(&start_context_, start_, &response);
    may_be_running_ = status.error_code() != grpc::StatusCode::UNAVAILABLE;
    if (!may_be_running_) {
      return absl::UnavailableError(
          Format("Cannot reach the worker pool at {} ({}). With LOOPBACK, the program that "
                 "submitted the job must keep running until the job ends.",
                 address_, status.error_message()));
    }
    if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
      return absl::DeadlineExceededError(Format(
          "The worker pool at {} did not answer in time (--worker_start_timeout).", address_));
    }
    if (status.ok() && response.error().empty()) return absl::OkStatus();
    return absl::UnavailableError(Format("The worker pool at {} did not start a worker: {}",
                                         address_,
                                         status.ok() ? response.error() : status.error_message()));
  }

  void Interrupt() override { start_context_.TryCancel(); }

  std::string ExplainLoss(const std::string& symptom) const override {
    return Format("{} It belongs to the worker pool at {}.", symptom, address_);
  }

  void Stop(bool /*is_dismissed*/) override {
    if (!may_be_running_) return;
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + kStopTimeout));
    fn_pb::StopWorkerRequest request;
    request.set_worker_id(start_.worker_id());
    fn_pb::StopWorkerResponse response;
    // A failure leaves nothing to do: the harness has lost its control stream in any case.
    pool_->StopWorker(&context, request, &response);
  }

 private:
  std::string address_;
  std::unique_ptr<fn_pb::BeamFnExternalWorkerPool::Stub> pool_;
  fn_pb::StartWorkerRequest start_;
  grpc::ClientContext start_context_;
  bool may_be_running_ = false;
};

}  // namespace

std::unique_ptr<Launcher> MakePoolLauncher(const LaunchRequest& request) {
  return std::make_unique<PoolLauncher>(request);
}

}  // namespace joist::internal
