#include "served_job.h"

#include <malloc.h>

#include <future>
#include <random>
#include <system_error>
#include <utility>

#include "job_report.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using job_pb::JobMessage;

std::optional<uint64_t> ChooseSeed(const JobSettings& settings) {
  if (!settings.is_direct) return std::nullopt;
  return settings.direct_seed ? *settings.direct_seed : std::random_device()();
}

std::string SeedNotice(uint64_t seed) {
  return Format(
      "The direct engine draws order, bundle sizes and retries from the seed {0}. "
      "To repeat this run, pass --engine direct --direct_seed {0}.",
      seed);
}

// A worker's error need not be the job's, and clients take the one ERROR message as the cause.
Importance ImportanceOf(WorkerLog::Severity severity) {
  if (severity == WorkerLog::Severity::kDebug) return JobMessage::JOB_MESSAGE_DEBUG;
  if (severity == WorkerLog::Severity::kInfo) return JobMessage::JOB_MESSAGE_DETAILED;
  return JobMessage::JOB_MESSAGE_WARNING;
}

}  // namespace

ServedJob::ServedJob(JobRuntime runtime, Submission submission)
    : runtime_(runtime),
      id_(RandomId("job")),
      name_(std::move(submission.name)),
      options_(WithSettings(submission.options, submission.settings)),
      transform_names_(std::move(submission.transform_names)),
      shuffle_seed_(ChooseSeed(submission.settings)),
      pipeline_(std::make_shared<const std::string>(std::move(submission.pipeline))),
      thread_(&ServedJob::Execute, this, std::move(submission)) {}

ServedJob::~ServedJob() {
  Cancel();
  thread_.join();
}

job_pb::JobInfo ServedJob::Describe() const {
  job_pb::JobInfo info;
  info.set_job_id(id_);
  info.set_job_name(name_);
  *info.mutable_pipeline_options() = options_;
  info.set_state(journal_.state().state());
  return info;
}

job_pb::MetricResults ServedJob::Metrics() const {
  const absl::MutexLock lock(&mutex_);
  return ReportMetrics(running_ ? running_->Statistics() : final_statistics_, transform_names_);
}

void ServedJob::Cancel() {
  const absl::MutexLock lock(&mutex_);
  is_cancelled_ = true;
  journal_.SetState(job_pb::JobState::CANCELLING);
  if (running_) running_->Cancel();
}

void ServedJob::AwaitEnd() const {
  JobState state = journal_.state().state();
  while (!IsFinal(state)) state = journal_.AwaitChange(state, absl::InfiniteDuration()).state();
}

std::shared_ptr<const std::string> ServedJob::pipeline() const {
  const absl::MutexLock lock(&mutex_);
  return pipeline_;
}

void ServedJob::ForgetPipeline() {
  const absl::MutexLock lock(&mutex_);
  pipeline_.reset();
}

void ServedJob::Execute(Submission submission) {
  runtime_.log.Info(
      Format("{} ('{}') starts, with {} stages.", id_, name_, submission.plan.stages.size()));
  if (shuffle_seed_) Warn(SeedNotice(*shuffle_seed_));

  const auto plan = std::make_shared<const Plan>(std::move(submission.plan));
  const absl::Status outcome = RunPlan(submission, plan);
  RemoveTemporaryDirectories(*plan);
  submission.directory.reset();
  Publish(outcome);
  malloc_trim(0);  // Otherwise an idle server stays as large as its largest job made it.
}

absl::Status ServedJob::RunPlan(const Submission& submission, std::shared_ptr<const Plan> plan) {
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<WorkerFactory> workers, NewWorkerFactory(submission));
  JobOptions options{.job_id = id_,
                     .scratch_directory = submission.directory->scratch(),
                     .parallelism = submission.settings.parallelism,
                     .memory_bytes = submission.settings.memory_bytes,
                     .rebalance = submission.settings.rebalance,
                     .mode = submission.settings.mode,
                     .shuffle_seed = shuffle_seed_};
  const auto ending = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = ending->get_future();
  JobListener listener{
      .on_warning = [this](const std::string& message) { Warn(message); },
      .on_end = [ending](const absl::Status& status) { ending->set_value(status); }};
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<RunningJob> running,
                         runtime_.engine.Start(std::move(plan), std::move(workers),
                                               std::move(options), std::move(listener)));
  Adopt(std::move(running));
  outcome.wait();
  RetireRunningJob();
  return outcome.get();
}

absl::StatusOr<std::unique_ptr<WorkerFactory>> ServedJob::NewWorkerFactory(
    const Submission& submission) {
  JobEnvironments job{.job_id = id_,
                      .pipeline_options = submission.options.SerializeAsString(),
                      .scratch_directory = submission.directory->scratch(),
                      .on_log = [this](const WorkerLog& log) { OnWorkerLog(log); },
                      .connect_timeout = submission.settings.worker_start_timeout};
  for (const auto& [id, environment] : submission.environments) {
    job.environments.emplace(id, environment.SerializeAsString());
  }
  return runtime_.fn_server.NewFactory(std::move(job));
}

void ServedJob::Adopt(std::unique_ptr<RunningJob> running) {
  const absl::MutexLock lock(&mutex_);
  running_ = std::move(running);
  if (is_cancelled_) {
    running_->Cancel();
  } else {
    journal_.SetState(job_pb::JobState::RUNNING);
  }
}

void ServedJob::RetireRunningJob() {
  const absl::MutexLock lock(&mutex_);
  final_statistics_ = running_->Statistics();
  running_.reset();
}

void ServedJob::RemoveTemporaryDirectories(const Plan& plan) {
  for (const std::filesystem::path directory : plan.temporary_directories) {
    // The path comes from the client. A mistake there must not remove somebody's data.
    const std::string name = directory.filename();
    if (!directory.is_absolute() || !name.starts_with(urn::kTemporaryDirectoryPrefix)) continue;
    std::error_code error;
    if (!std::filesystem::is_directory(directory, error)) continue;
    std::filesystem::remove_all(directory, error);
    if (error) Warn(Format("Cannot remove {}: {}.", directory.string(), error.message()));
  }
}

void ServedJob::Publish(const absl::Status& outcome) {
  const absl::MutexLock lock(&mutex_);
  if (outcome.ok()) {
    for (const std::string& line : SummarizeStages(final_statistics_.stages)) {
      journal_.Add(Journal::Author::kRunner, JobMessage::JOB_MESSAGE_BASIC, line);
    }
    runtime_.log.Info(Format("{} is done.", id_));
    journal_.SetState(job_pb::JobState::DONE);
  } else if (is_cancelled_) {
    // Also if it failed meanwhile: a client that cancels often stops its LOOPBACK workers at once.
    runtime_.log.Info(Format("{} was cancelled.", id_));
    journal_.SetState(job_pb::JobState::CANCELLED);
  } else {
    std::string message(outcome.message());
    if (shuffle_seed_) message += "\n" + SeedNotice(*shuffle_seed_);
    journal_.Add(Journal::Author::kRunner, JobMessage::JOB_MESSAGE_ERROR, message);
    runtime_.log.Warn(Format("{} failed: {}", id_, message));
    journal_.SetState(job_pb::JobState::FAILED);
  }
}

void ServedJob::Warn(const std::string& message) {
  journal_.Add(Journal::Author::kRunner, JobMessage::JOB_MESSAGE_WARNING, message);
  runtime_.log.Warn(Format("{}: {}", id_, message));
}

void ServedJob::OnWorkerLog(const WorkerLog& log) {
  const auto name = transform_names_.find(log.transform_id);
  journal_.Add(
      Journal::Author::kWorker, ImportanceOf(log.severity),
      name == transform_names_.end() ? log.message : Format("{}: {}", name->second, log.message));
}

}  // namespace joist::internal
