#include "joist/jobserver/server.h"

#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <netinet/in.h>

#include "durable/state_directory.h"
#include "job_service.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "staging_service.h"

namespace joist::internal {
namespace {

constexpr const char* kJobServiceName = "org.apache.beam.model.job_management.v1.JobService";

// For the clients of cancelled jobs to hear of it before the port closes.
constexpr std::chrono::seconds kFarewellTime{1};

// Of --memory, for a server whose jobs are durable.
uint64_t DatabaseMemory(const ServerOptions& options) {
  return options.state_directory.empty() ? 0 : options.memory_bytes / 4;
}

// The cores of this process's affinity mask, or its container's quota if that is less.
int UsableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  if (int64_t quota = 0, period = 0; limit >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

absl::StatusOr<std::filesystem::path> PrepareTempDirectory(std::filesystem::path directory) {
  if (directory.empty()) {
    const char* const variable = std::getenv("TMPDIR");
    directory = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  }
  std::error_code ignored;  // The trial below gives the cause.
  std::filesystem::create_directories(directory, ignored);
  JOIST_RETURN_IF_ERROR(JobDirectory::Create(directory).status());
  return std::filesystem::absolute(directory, ignored);
}

// gRPC only logs why it could not bind, so this tries again to learn the cause.
absl::Status ExplainBindFailure(int port) {
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(port),
                            .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool is_free =
      bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  const int error = is_free ? EADDRINUSE : errno;
  close(probe);
  return absl::UnavailableError(
      Format("Cannot listen on 127.0.0.1:{}: {}. Choose another port with --port.", port,
             std::generic_category().message(error)));
}

class GrpcJobServer final : public JobServer {
 public:
  GrpcJobServer(const ServerOptions& options, JobServiceConfig config,
                std::unique_ptr<StateDirectory> state, std::unique_ptr<FnServer> fn_server)
      : log_(options.log_to_stderr),
        config_(std::move(config)),
        state_(std::move(state)),
        fn_server_(std::move(fn_server)),
        engine_(MakeLocalEngine({.workers = options.workers.value_or(UsableCores()),
                                 .memory_bytes = options.memory_bytes - DatabaseMemory(options)})),
        jobs_({.fn_server = *fn_server_,
               .engine = *engine_,
               .log = log_,
               .state = state_.get(),
               .is_embedded = options.is_embedded}) {}

  ~GrpcJobServer() override {
    if (!server_) return;
    if (auto* const health = server_->GetHealthCheckService()) health->Shutdown();
    const std::chrono::seconds grace = jobs_.Close() ? kFarewellTime : std::chrono::seconds(0);
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

  // A client must find its job as soon as it can connect. No job runs unless the port is free.
  absl::Status Serve(int port) {
    if (state_) JOIST_RETURN_IF_ERROR(jobs_.LoadStoredJobs());
    JOIST_RETURN_IF_ERROR(Listen(port));
    if (state_) jobs_.ResumeStoredJobs();
    return absl::OkStatus();
  }

  std::string endpoint() const override { return config_.endpoint(); }

 private:
  absl::Status Listen(int port) {
    grpc::ServerBuilder builder;
    ConfigureServer(builder);
    builder.AddListeningPort(Format("127.0.0.1:{}", port), grpc::InsecureServerCredentials(),
                             &config_.port);
    builder.RegisterService(job_service_.get());
    builder.RegisterService(staging_service_.get());
    server_ = builder.BuildAndStart();
    if (!server_) return ExplainBindFailure(port);
    if (auto* const health = server_->GetHealthCheckService()) {
      health->SetServingStatus(kJobServiceName, true);
    }
    return absl::OkStatus();
  }

  const ServerLog log_;
  JobServiceConfig config_;
  const std::unique_ptr<StateDirectory> state_;
  const std::unique_ptr<FnServer> fn_server_;
  const std::unique_ptr<Engine> engine_;
  JobTable jobs_;
  const std::unique_ptr<grpc::Service> job_service_ = MakeJobService(config_, jobs_);
  const std::unique_ptr<grpc::Service> staging_service_ = MakeStagingService(jobs_);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<JobServer>> JobServer::Start(const ServerOptions& options) {
  if (options.workers.value_or(1) < 1) {
    return absl::InvalidArgumentError("--workers must be at least 1.");
  }
  // Debian's Abseil tracks the order of all locks, gRPC's too, and aborts on what it suspects.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  JobServiceConfig config;
  for (const auto& [name, text] : options.default_options) {
    JOIST_RETURN_IF_ERROR(ApplyOption(name, text, config.defaults));
  }
  std::unique_ptr<StateDirectory> state;
  if (options.state_directory.empty()) {
    JOIST_ASSIGN_OR_RETURN(config.temp_directory, PrepareTempDirectory(options.temp_directory));
  } else {
    JOIST_ASSIGN_OR_RETURN(state,
                           StateDirectory::Open(options.state_directory, DatabaseMemory(options)));
    config.temp_directory = state->jobs();
    config.is_durable = true;
  }
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<FnServer> fn_server, FnServer::Start());

  // After the workers' server has started, which needs neither.
  if (options.health_and_reflection) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  }
  auto server = std::make_unique<GrpcJobServer>(options, std::move(config), std::move(state),
                                                std::move(fn_server));
  JOIST_RETURN_IF_ERROR(server->Serve(options.port));
  return server;
}

}  // namespace joist::internal
