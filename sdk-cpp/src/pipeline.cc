#include "joist/pipeline.h"

#include <cstdio>
#include <future>
#include <stop_token>

#include "beam/job_api.pb.h"
#include "initialized.h"
#include "joist/internal/embedded_server.h"
#include "joist/io/file_system.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "pipeline_result.h"
#include "submit/environment.h"
#include "submit/interrupt.h"
#include "submit/job_client.h"
#include "testing/assertions.h"

namespace joist {
namespace internal {
namespace {

absl::Status CheckRunnable(const Graph& graph, const PipelineOptions& options) {
  JOIST_RETURN_IF_ERROR(CheckInitialized());
  if (options.detach && (options.job_endpoint.empty() ||
                         EnvironmentType(options, /*runner_is_embedded=*/false) == "LOOPBACK")) {
    return absl::InvalidArgumentError(
        "--detach needs a job that can outlive this process: give --job_endpoint, and an "
        "--environment_type other than LOOPBACK");
  }
  if (!options.state_dir.empty() && !options.job_endpoint.empty()) {
    return absl::InvalidArgumentError(
        "--state_dir is for a job that runs in this process. With --job_endpoint, give it to "
        "`joist serve`");
  }
  if (const auto error = graph.FindError(/*run_checks=*/options.dump_pipeline.empty())) {
    return absl::InvalidArgumentError(*error);
  }
  return absl::OkStatus();
}

bool IsVolatile(const PipelineOptions& options) {
  const std::string& engine = options.engine;
  return options.job_endpoint.empty() && options.state_dir.empty() &&
         options.dump_pipeline.empty() &&
         (engine.empty() || engine == "local" || engine == "direct");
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
  return StartEmbeddedServer(options, /*needs_token=*/true);
}

absl::StatusOr<PipelineResult> Follow(const JobClient& client, const std::string& job_id,
                                      bool verbose, const std::stop_token& stop) {
  JOIST_ASSIGN_OR_RETURN(PipelineResult result, client.Wait(job_id, verbose, stop));
  if (result.ok()) {
    result.error.clear();
  } else if (result.state == PipelineResult::State::kSuspended) {
    result.error = "the job was suspended. Run the same command again to resume it";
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

absl::StatusOr<PipelineResult> RunJob(JobClient& client, const job_pb::PrepareJobRequest& request,
                                      const PipelineOptions& options) {
  // The job starts before its id is known, so an early interrupt waits for that.
  std::promise<void> submitted;
  absl::StatusOr<std::string> job_id;
  std::stop_source suspension;
  const std::shared_future<void> known = submitted.get_future().share();
  const auto interrupt = [&] {
    known.wait();
    if (!options.state_dir.empty()) {
      suspension.request_stop();
    } else if (job_id.ok()) {
      client.Cancel(*job_id).IgnoreError();
    }
  };
  const auto drain = [&] {
    known.wait();
    const absl::Status status = job_id.ok() ? client.Drain(*job_id) : absl::OkStatus();
    if (!status.ok()) std::fputs(Format("warning: {}\n", status.message()).c_str(), stderr);
  };
  const InterruptWatch watch(interrupt, drain);
  job_id = client.Submit(request);
  submitted.set_value();

  if (!job_id.ok()) return job_id.status();
  if (options.detach) {
    return PipelineResult{.state = PipelineResult::State::kDetached,
                          .job_id = *job_id,
                          .job_endpoint = options.job_endpoint};
  }
  return Follow(client, *job_id, options.verbose, suspension.get_token());
}

absl::StatusOr<PipelineResult> RunGraph(const Graph& graph, const PipelineOptions& options) {
  JOIST_RETURN_IF_ERROR(CheckRunnable(graph, options));
  JOIST_ASSIGN_OR_RETURN(CppEnvironment environment,
                         MakeEnvironment(options, options.job_endpoint.empty()));
  const job_pb::PrepareJobRequest request = MakeSubmission(graph, environment.proto, options);
  if (!options.dump_pipeline.empty()) return Dump(request, options.dump_pipeline);

  JOIST_ASSIGN_OR_RETURN(EmbeddedServer server, FindServer(options));
  const std::unique_ptr<LoopbackPool> pool =
      std::move(environment.pool);  // Stops before the server.
  JOIST_ASSIGN_OR_RETURN(JobClient client, JobClient::Connect(server.endpoint, server.token));
  JOIST_ASSIGN_OR_RETURN(PipelineResult result, RunJob(client, request, options));
  // The server suspends the job as it stops, and the job must not lose its workers first.
  if (result.state == PipelineResult::State::kSuspended) server.owner.reset();
  if (result.state != PipelineResult::State::kDone &&
      result.state != PipelineResult::State::kDrained) {
    return result;
  }
  if (auto error = FindUnprovenAssertion(graph, result.metrics)) {
    result.state = PipelineResult::State::kFailed;
    result.error = *std::move(error);
  }
  return result;
}

absl::StatusOr<PipelineResult> DrainJob(const PipelineResult& detached) {
  if (detached.state != PipelineResult::State::kDetached) {
    return absl::FailedPreconditionError(
        "only a detached job can be drained through its result. While Run() waits, send SIGUSR1");
  }
  JOIST_ASSIGN_OR_RETURN(const JobClient client, JobClient::Connect(detached.job_endpoint));
  JOIST_RETURN_IF_ERROR(client.Drain(detached.job_id));
  return Follow(client, detached.job_id, /*verbose=*/false, /*stop=*/{});
}

PipelineResult ResultOf(absl::StatusOr<PipelineResult> result) {
  if (result.ok()) return *std::move(result);
  return {.error = std::string(result.status().message())};
}

}  // namespace
}  // namespace internal

PipelineResult PipelineResult::Drain() const {
  return internal::ResultOf(internal::DrainJob(*this));
}

Pipeline::Pipeline(PipelineOptions options)
    : PBegin({std::make_shared<internal::Graph>(/*checks_keys=*/options.engine == "direct",
                                                internal::IsVolatile(options))}),
      options_(std::move(options)) {}

PipelineResult Pipeline::Run() const {
  return internal::ResultOf(internal::RunGraph(internal::Access::GraphOf<PBegin>(*this), options_));
}

}  // namespace joist
