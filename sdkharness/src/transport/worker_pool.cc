#include <future>
#include <list>
#include <mutex>

#include "beam/fn_api.grpc.pb.h"
#include "debug/crash_report.h"
#include "joist/harness/listener.h"
#include "joist/harness/worker.h"
#include "joist/model/protos.h"
#include "joist/model/status.h"
#include "transport/control.h"

namespace joist::internal {
namespace {

class ThreadPool final : public LoopbackPool, private fn_pb::BeamFnExternalWorkerPool::Service {
 public:
  explicit ThreadPool(std::string token) : token_(std::move(token)) {}

  ~ThreadPool() override {
    listener_.reset();
    for (const Running& worker : workers_) {
      if (const std::shared_ptr<ControlClient> client = worker.client.lock()) client->Stop();
    }
  }

  absl::Status Listen(const std::string& address) {
    JOIST_ASSIGN_OR_RETURN(listener_, RpcListener::Start(address, {static_cast<Service*>(this)}));
    return absl::OkStatus();
  }

  std::string endpoint() const override { return listener_->endpoint(); }

 private:
  struct Running {
    std::weak_ptr<ControlClient> client;  // Its thread owns it.
    std::future<void> thread;
  };

  // Takes as long wherever a guess goes wrong.
  bool Admits(const fn_pb::StartWorkerRequest& request) const {
    if (token_.empty()) return true;
    const auto offer = request.params().find(kTokenParameter);
    if (offer == request.params().end() || offer->second.size() != token_.size()) return false;
    unsigned difference = 0;
    for (size_t i = 0; i < token_.size(); ++i) difference |= offer->second[i] ^ token_[i];
    return difference == 0;
  }

  grpc::Status StartWorker(grpc::ServerContext* /*context*/,
                           const fn_pb::StartWorkerRequest* request,
                           fn_pb::StartWorkerResponse* response) override {
    if (!Admits(*request)) {
      return {grpc::StatusCode::UNAUTHENTICATED,
              "this pool serves only its own program's job, whose environment has its token"};
    }
    auto connected = ControlClient::Connect(
        {request->worker_id(), request->provision_endpoint().url(),
         request->control_endpoint().url(), request->logging_endpoint().url()});
    if (!connected.ok()) {
      response->set_error(std::string(connected.status().message()));
      return grpc::Status::OK;
    }
    const std::shared_ptr<ControlClient> client = *std::move(connected);
    const std::lock_guard lock(mutex_);
    workers_.remove_if([](const Running& worker) {
      return worker.thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    auto serve = [owned = client]() mutable { std::exchange(owned, nullptr)->Serve(); };
    workers_.push_back({client, std::async(std::launch::async, std::move(serve))});
    return grpc::Status::OK;
  }

  // A worker ends with its Control stream.
  grpc::Status StopWorker(grpc::ServerContext* /*context*/,
                          const fn_pb::StopWorkerRequest* /*request*/,
                          fn_pb::StopWorkerResponse* /*response*/) override {
    return grpc::Status::OK;
  }

  const std::string token_;
  std::mutex mutex_;
  std::list<Running> workers_;  // Guarded by mutex_ while the server runs.
  std::unique_ptr<RpcListener> listener_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoopbackPool>> LoopbackPool::Start(const std::string& address,
                                                                  const std::string& token) {
  InstallCrashHandler();
  auto pool = std::make_unique<ThreadPool>(token);
  if (absl::Status status = pool->Listen(address); !status.ok()) return status;
  return pool;
}

}  // namespace joist::internal
