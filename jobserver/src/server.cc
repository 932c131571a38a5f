#include "joist/jobserver/server.h"

#include <netdb.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>

#include "durable/state_directory.h"
#include "guard/credentials.h"
#include "job_service.h"
#include "joist/fnapi/random_id.h"
#include "joist/fnapi/spawn.h"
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
  if (directory.empty()) directory = Variable("TMPDIR", "/tmp");
  std::error_code ignored;  // The trial below gives the cause.
  std::filesystem::create_directories(directory, ignored);
  JOIST_RETURN_IF_ERROR(JobDirectory::Create(directory).status());
  return std::filesystem::absolute(directory, ignored);
}

// gRPC only logs why it could not bind, so this tries again to learn the cause.
absl::Status ExplainListenFailure(const ServerAccess& access, int port) {
  const auto failure = [&](const std::string& cause) {
    return absl::UnavailableError(
        Format("Cannot listen on {}: {}.", JoinHostAndPort(access.host, port), cause));
  };
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* address = nullptr;
  const int lookup =
      getaddrinfo(access.host.c_str(), std::to_string(port).c_str(), &wanted, &address);
  if (lookup != 0) return failure(Format("{}. Check --host", gai_strerror(lookup)));
  const int probe = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool is_free = bind(probe, address->ai_addr, address->ai_addrlen) == 0;
  const int error = is_free ? EADDRINUSE : errno;
  close(probe);
  freeaddrinfo(address);
  if (is_free && !access.tls_certificate.empty()) {
    return failure("the TLS files are not PEM certificates and the key that belongs to them");
  }
  return failure(std::generic_category().message(error) +
                 (error == EADDRNOTAVAIL ? ". Check --host" : ". Choose another port with --port"));
}

class GrpcJobServer final : public JobServer {
 public:
  GrpcJobServer(const ServerOptions& options, JobServiceConfig config,
                std::unique_ptr<StateDirectory> state, std::unique_ptr<FnServer> fn_server)
      : log_(options.log_format),
        config_(std::move(config)),
        state_(std::move(state)),
        fn_server_(std::move(fn_server)),
        engine_(MakeLocalEngine({.workers = options.workers.value_or(UsableCores()),
                                 .memory_bytes = options.memory_bytes - DatabaseMemory(options)})),
        queue_(config_.limits.running_jobs),
        jobs_({.fn_server = *fn_server_,
               .engine = *engine_,
               .cluster_engines = cluster_engines_,
               .log = log_,
               .limits = config_.limits,
               .queue = queue_,
               .state = state_.get(),
               .is_embedded = options.is_embedded}) {}

  ~GrpcJobServer() override {
    if (!server_) return;
    if (auto* const health = server_->GetHealthCheckService()) health->Shutdown();
    const std::chrono::seconds grace = jobs_.Close() ? kFarewellTime : std::chrono::seconds(0);
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

  // A client must find its job as soon as it can connect. No job runs unless the port is free.
  absl::Status Serve(const ServerOptions& options,
                     const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    if (state_) JOIST_RETURN_IF_ERROR(jobs_.LoadStoredJobs());
    JOIST_RETURN_IF_ERROR(Listen(options, credentials));
    if (state_) jobs_.ResumeStoredJobs();
    return absl::OkStatus();
  }

  std::string endpoint() const override { return config_.endpoint(); }
  JobTable& jobs() override { return jobs_; }

 private:
  absl::Status Listen(const ServerOptions& options,
                      const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    grpc::ServerBuilder builder;
    ConfigureServer(builder);
    builder.AddListeningPort(JoinHostAndPort(options.access.host, options.port), credentials,
                             &config_.port);
    builder.RegisterService(job_service_.get());
    builder.RegisterService(staging_service_.get());
    server_ = builder.BuildAndStart();
    if (!server_) return ExplainListenFailure(options.access, options.port);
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
  const ClusterEngines cluster_engines_ = MakeClusterEngines();
  RunQueue queue_;
  JobTable jobs_;
  const std::unique_ptr<grpc::Service> job_service_ = MakeJobService(config_, jobs_);
  const std::unique_ptr<grpc::Service> staging_service_ = MakeStagingService(jobs_, config_.limits);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::string NewToken() { return RandomId("token"); }

absl::StatusOr<std::unique_ptr<JobServer>> JobServer::Start(const ServerOptions& options) {
  if (options.workers.value_or(1) < 1) {
    return absl::InvalidArgumentError("--workers must be at least 1.");
  }
  // Debian's Abseil tracks the order of all locks, gRPC's too, and aborts on what it suspects.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  JOIST_ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(options.access));
  JobServiceConfig config{.limits = options.limits, .public_host = PublicHostOf(options.access)};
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
  JOIST_RETURN_IF_ERROR(server->Serve(options, credentials));
  return server;
}

}  // namespace joist::internal
