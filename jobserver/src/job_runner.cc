#include "job_runner.h"

#include <future>
#include <utility>

#include "durable/stored_job.h"
#include "job_report.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

using job_pb::JobMessage;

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

absl::Status JobRunner::Run(Submission& submission, const StoredJob* stored) {
  if (AwaitStop(absl::ZeroDuration())) return absl::CancelledError();
  runtime_.log.Info(Format("{} ('{}') starts, with {} stages.", id_, submission.name,
                           submission.plan.stages.size()));
  const std::optional<uint64_t> seed = submission.settings.shuffle_seed();
  if (seed) Warn(SeedNotice(*seed));
  absl::Status outcome = RunPlan(submission, stored);
  if (outcome.ok() || !seed) return outcome;
  return {outcome.code(), Format("{}\n{}", outcome.message(), SeedNotice(*seed))};
}

void JobRunner::Stop() {
  const absl::MutexLock lock(&mutex_);
  is_stopped_ = true;
  if (running_) running_->Cancel();
}

void JobRunner::Release() {
  const absl::MutexLock lock(&mutex_);
  is_stopped_ = false;
}

bool JobRunner::AwaitStop(absl::Duration timeout) const {
  const absl::MutexLock lock(&mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(&is_stopped_), timeout);
}

void JobRunner::Drain() {
  const absl::MutexLock lock(&mutex_);
  is_draining_ = true;
  if (running_) running_->Drain();
}

bool JobRunner::is_draining() const {
  const absl::MutexLock lock(&mutex_);
  return is_draining_;
}

job_pb::MetricResults JobRunner::Metrics() const {
  const absl::MutexLock lock(&mutex_);
  return ReportMetrics(running_ ? running_->Statistics() : last_statistics_, transform_names_);
}

std::vector<std::string> JobRunner::StageSummary() const {
  const absl::MutexLock lock(&mutex_);
  return SummarizeStages(last_statistics_.stages);
}

void JobRunner::Warn(const std::string& message) {
  journal_.Add(Journal::Author::kRunner, JobMessage::JOB_MESSAGE_WARNING, message);
  runtime_.log.Warn(Format("{}: {}", id_, message));
}

absl::StatusOr<std::unique_ptr<WorkerFactory>> JobRunner::NewWorkerFactory(
    const Submission& submission) {
  const auto on_log = [this, names = submission.transform_names](const WorkerLog& log) {
    const auto name = names.find(log.transform_id);
    journal_.Add(Journal::Author::kWorker, ImportanceOf(log.severity),
                 name == names.end() ? log.message : Format("{}: {}", name->second, log.message));
  };
  JobEnvironments job{.job_id = id_,
                      .pipeline_options = submission.options.SerializeAsString(),
                      .scratch_directory = submission.directory->scratch(),
                      .on_log = on_log,
                      .connect_timeout = submission.settings.worker_start_timeout};
  for (const auto& [id, environment] : submission.environments) {
    job.environments.emplace(id, environment.SerializeAsString());
  }
  return runtime_.fn_server.NewFactory(std::move(job));
}

absl::Status JobRunner::RunPlan(Submission& submission, const StoredJob* stored) {
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<WorkerFactory> workers, NewWorkerFactory(submission));
  const JobSettings& settings = submission.settings;
  JobOptions options{.job_id = id_,
                     .scratch_directory = submission.directory->scratch(),
                     .parallelism = settings.parallelism,
                     .memory_bytes = settings.memory_bytes,
                     .rebalance = settings.rebalance,
                     .mode = settings.mode,
                     .shuffle_seed = settings.shuffle_seed(),
                     .is_draining = is_draining()};
  if (stored != nullptr) {
    options.scratch_directory = stored->progress_directory();
    options.durability = stored->MakeDurability(settings.productions);
  }
  const auto ending = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = ending->get_future();
  JobListener listener{
      .on_warning = [this](const std::string& message) { Warn(message); },
      .on_end = [ending](const absl::Status& status) { ending->set_value(status); }};
  JOIST_ASSIGN_OR_RETURN(
      std::unique_ptr<RunningJob> running,
      runtime_.engine.Start(std::make_shared<const Plan>(std::move(submission.plan)),
                            std::move(workers), std::move(options), std::move(listener)));
  Adopt(std::move(running), submission.transform_names);
  outcome.wait();
  Retire();
  return outcome.get();
}

void JobRunner::Adopt(std::unique_ptr<RunningJob> running,
                      std::map<std::string, std::string> names) {
  const absl::MutexLock lock(&mutex_);
  running_ = std::move(running);
  transform_names_ = std::move(names);
  if (is_stopped_) {
    running_->Cancel();
  } else if (is_draining_) {
    running_->Drain();
    journal_.SetState(job_pb::JobState::DRAINING);
  } else {
    journal_.SetState(job_pb::JobState::RUNNING);
  }
}

void JobRunner::Retire() {
  const absl::MutexLock lock(&mutex_);
  last_statistics_ = running_->Statistics();
  running_.reset();
}

}  // namespace joist::internal
