#include "joist/pipeline.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <future>

#include <absl/strings/ascii.h>

#include "beam/job_api.pb.h"
#include "joist/harness/worker.h"
#include "joist/internal/embedded_server.h"
#include "joist/io/file_system.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "pipeline_result.h"
#include "submit/interrupt.h"
#include "submit/job_client.h"
#include "testing/assertions.h"

namespace joist {
namespace internal {
namespace {

std::atomic<bool> is_initialized = false;

std::string EnvironmentType(const PipelineOptions& options) {
  if (!options.environment_type.empty()) return absl::AsciiStrToUpper(options.environment_type);
  return options.job_endpoint.empty() ? "LOOPBACK" : "PROCESS";
}

// LOOPBACK's target is left for the caller, who starts the pool.
absl::StatusOr<EnvironmentChoice> ChooseEnvironment(const PipelineOptions& options) {
  const std::string type = EnvironmentType(options);
  if (type == "LOOPBACK") return EnvironmentChoice{urn::kExternalEnvironment};
  if (type == "PROCESS") {
    // An embedded server is this very process, so it needs no copy, even if the file is replaced.
    return EnvironmentChoice{urn::kProcessEnvironment, Format("/proc/{}/exe", getpid()),
                             !options.job_endpoint.empty()};
  }
  if (type != "EXTERNAL" && type != "DOCKER") {
    return absl::InvalidArgumentError(
        Format("--environment_type is '{}': use LOOPBACK, PROCESS, EXTERNAL or DOCKER",
               options.environment_type));
  }
  const bool is_docker = type == "DOCKER";
  if (options.environment_config.empty()) {
    return absl::InvalidArgumentError(Format("--environment_type {} needs --environment_config {}",
                                             type, is_docker ? "IMAGE" : "HOST:PORT"));
  }
  return EnvironmentChoice{is_docker ? urn::kDockerEnvironment : urn::kExternalEnvironment,
                           options.environment_config, is_docker};
}

absl::Status CheckRunnable(const Graph& graph, const PipelineOptions& options) {
  if (!is_initialized) {
    return absl::FailedPreconditionError(
        "call joist::Init(argc, argv) first in main: workers are this program, started again");
  }
  if (options.detach && (options.job_endpoint.empty() || EnvironmentType(options) == "LOOPBACK")) {
    return absl::InvalidArgumentError(
        "--detach needs a job that can outlive this process: give --job_endpoint, and an "
        "--environment_type other than LOOPBACK");
  }
  if (const auto error = graph.FindError(/*run_checks=*/options.dump_pipeline.empty())) {
    return absl::InvalidArgumentError(*error);
  }
  return absl::OkStatus();
}

absl::StatusOr<PipelineResult> Dump(const job_pb::PrepareJobRequest& request,
                                    const std::string& path) {
  try {
    const std::unique_ptr<OutputFile> file = FileSystemFor(path).Create(path);
    file->Append(request.pipeline().SerializeAsString());
    file->Close();
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(Format("--dump_pipeline: {}", error.what()));
  }
  return PipelineResult{.state = PipelineResult::State::kDumped};
}

absl::StatusOr<EmbeddedServer> FindServer(const PipelineOptions& options) {
  if (!options.job_endpoint.empty()) return EmbeddedServer{options.job_endpoint};
  if (&StartEmbeddedServer == nullptr) {
    return absl::FailedPreconditionError(
        "this program has no job server of its own: give --job_endpoint, or link joist::joist");
  }
  return StartEmbeddedServer(options);
}

absl::StatusOr<PipelineResult> Follow(const JobClient& client, const std::string& job_id,
                                      bool verbose) {
  JOIST_ASSIGN_OR_RETURN(PipelineResult result, client.Wait(job_id, verbose));
  if (result.ok()) {
    result.error.clear();
  } else if (result.error.empty()) {
    result.error = result.state == PipelineResult::State::kCancelled ? "the job was cancelled"
                                                                     : "the job failed";
  }
  // The job's outcome stands even if its metrics cannot be had.
  if (const absl::StatusOr<MetricSet> metrics = client.CommittedMetrics(job_id); metrics.ok()) {
    result.metrics = UserMetricsOf(*metrics);
  }
  return result;
}

absl::StatusOr<PipelineResult> RunJob(const JobClient& client,
                                      const job_pb::PrepareJobRequest& request,
                                      const PipelineOptions& options) {
  // The job starts before its id is known, so an early interrupt waits for that.
  std::promise<void> submitted;
  absl::StatusOr<std::string> job_id;
  const InterruptWatch watch([&, known = submitted.get_future().share()] {
    known.wait();
    if (job_id.ok()) client.Cancel(*job_id).IgnoreError();
  });
  job_id = client.Submit(request);
  submitted.set_value();

  if (!job_id.ok()) return job_id.status();
  if (options.detach) {
    return PipelineResult{.state = PipelineResult::State::kDetached, .job_id = *job_id};
  }
  return Follow(client, *job_id, options.verbose);
}

absl::StatusOr<PipelineResult> RunGraph(const Graph& graph, const PipelineOptions& options) {
  JOIST_RETURN_IF_ERROR(CheckRunnable(graph, options));
  JOIST_ASSIGN_OR_RETURN(EnvironmentChoice environment, ChooseEnvironment(options));
  if (!options.dump_pipeline.empty()) {
    return Dump(MakeSubmission(graph, environment, options), options.dump_pipeline);
  }

  JOIST_ASSIGN_OR_RETURN(const EmbeddedServer server, FindServer(options));
  std::unique_ptr<LoopbackPool> pool;
  if (EnvironmentType(options) == "LOOPBACK") {
    JOIST_ASSIGN_OR_RETURN(pool, LoopbackPool::Start());
    environment.target = pool->endpoint();
  }
  const JobClient client(server.endpoint);
  JOIST_ASSIGN_OR_RETURN(PipelineResult result,
                         RunJob(client, MakeSubmission(graph, environment, options), options));
  if (result.state != PipelineResult::State::kDone) return result;
  if (auto error = FindUnprovenAssertion(graph, result.metrics)) {
    result.state = PipelineResult::State::kFailed;
    result.error = *std::move(error);
  }
  return result;
}

}  // namespace
}  // namespace internal

void Init(int argc, const char* const* argv) {
  // A file that outgrows its limit should fail a write, not end the process without a word.
  if (internal::HasDefaultAction(SIGXFSZ)) std::signal(SIGXFSZ, SIG_IGN);
  if (const auto worker = internal::ParseWorkerArguments({argv, argv + argc})) {
    std::exit(internal::RunWorkerProcess(*worker));
  }
  internal::is_initialized = true;
}

Pipeline::Pipeline(PipelineOptions options)
    : PBegin({std::make_shared<internal::Graph>(/*checks_keys=*/options.engine == "direct")}),
      options_(std::move(options)) {}

PipelineResult Pipeline::Run() const {
  absl::StatusOr<PipelineResult> result =
      internal::RunGraph(internal::Access::GraphOf<PBegin>(*this), options_);
  if (result.ok()) return *std::move(result);
  return {.error = std::string(result.status().message())};
}

}  // namespace joist
