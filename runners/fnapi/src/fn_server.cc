#include "joist/fnapi/fn_server.h"

#include <set>
#include <utility>
#include <vector>

#include "boot/sdk_image.h"
#include "descriptors.h"
#include "fn_worker.h"
#include "joist/fnapi/environment.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "services.h"

namespace joist::internal {
namespace {

constexpr const char* kShortIdsCapability = "beam:protocol:monitoring_info_short_ids:v1";

// How much a harness may send on one stream ahead of its reader. By default gRPC widens this
// window as it sees fit, and none of that memory is in the engine's budget.
constexpr int kStreamWindowBytes = 4 << 20;

absl::StatusOr<PreparedEnvironment> Prepare(const std::string& serialized,
                                            const JobEnvironments& job,
                                            const std::string& endpoint) {
  JOIST_ASSIGN_OR_RETURN(pipeline_pb::Environment environment, ChooseEnvironment(serialized));
  auto info = std::make_shared<fn_pb::ProvisionInfo>();
  if (!info->mutable_pipeline_options()->ParseFromString(job.pipeline_options)) {
    return absl::InvalidArgumentError("The pipeline options are malformed.");
  }
  info->mutable_control_endpoint()->set_url(endpoint);
  info->mutable_logging_endpoint()->set_url(endpoint);
  info->mutable_artifact_endpoint()->set_url(endpoint);
  // No retrieval token: given one and no files, Beam's images call a legacy service.
  *info->mutable_dependencies() = environment.dependencies();
  info->add_runner_capabilities(kShortIdsCapability);
  (*info->mutable_metadata())[kSdkImageKey] = BaseImageOf(environment);
  return PreparedEnvironment{std::move(environment), std::move(info)};
}

class FnWorkerFactory final : public WorkerFactory {
 public:
  FnWorkerFactory(Routes& routes, JobEnvironments job,
                  std::map<std::string, PreparedEnvironment> environments)
      : routes_(routes),
        job_(std::move(job)),
        environments_(std::move(environments)),
        descriptors_(routes) {}

  absl::StatusOr<std::unique_ptr<Worker>> Start(const std::string& environment_id) override {
    const auto environment = environments_.find(environment_id);
    if (environment == environments_.end()) {
      return absl::InvalidArgumentError(Format("The job has no environment '{}'.", environment_id));
    }
    auto worker = std::make_unique<FnWorker>(routes_, descriptors_, job_, environment->second);
    JOIST_RETURN_IF_ERROR(NoteOutcome(environment_id, StartCancellably(*worker)));
    return worker;
  }

  void Cancel() override {
    const absl::MutexLock lock(&mutex_);
    is_cancelled_ = true;
    for (FnWorker* const worker : starting_) worker->Cancel();
  }

 private:
  absl::Status StartCancellably(FnWorker& worker) {
    {
      const absl::MutexLock lock(&mutex_);
      if (is_cancelled_) return absl::CancelledError("The job was cancelled.");
      starting_.insert(&worker);
    }
    absl::Status started = worker.Start();
    const absl::MutexLock lock(&mutex_);
    starting_.erase(&worker);
    return is_cancelled_ ? absl::CancelledError("The job was cancelled.") : started;
  }

  // Another try costs another whole timeout, so only an environment that has worked gets one.
  absl::Status NoteOutcome(const std::string& environment_id, const absl::Status& started) {
    const absl::MutexLock lock(&mutex_);
    if (started.ok()) proven_environments_.insert(environment_id);
    if (absl::IsDeadlineExceeded(started) && proven_environments_.contains(environment_id)) {
      return absl::UnavailableError(started.message());
    }
    return started;
  }

  Routes& routes_;
  const JobEnvironments job_;
  const std::map<std::string, PreparedEnvironment> environments_;
  Descriptors descriptors_;

  absl::Mutex mutex_;
  bool is_cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<FnWorker*> starting_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> proven_environments_ ABSL_GUARDED_BY(mutex_);  // A worker has connected.
};

class GrpcFnServer final : public FnServer {
 public:
  ~GrpcFnServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Listen() {
    grpc::ServerBuilder builder;
    ConfigureServer(builder);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kStreamWindowBytes);
    int port = 0;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    if (!server_) return absl::UnavailableError("Cannot open a port on 127.0.0.1 for workers.");
    routes_.endpoint = Format("127.0.0.1:{}", port);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<WorkerFactory>> NewFactory(JobEnvironments job) override {
    std::map<std::string, PreparedEnvironment> environments;
    for (const auto& [id, serialized] : job.environments) {
      JOIST_ASSIGN_OR_RETURN(environments[id], Prepare(serialized, job, routes_.endpoint));
    }
    return std::make_unique<FnWorkerFactory>(routes_, std::move(job), std::move(environments));
  }

 private:
  Routes routes_;
  const std::vector<std::unique_ptr<grpc::Service>> services_ = MakeServices(routes_);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FnServer>> FnServer::Start() {
  auto server = std::make_unique<GrpcFnServer>();
  JOIST_RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace joist::internal
