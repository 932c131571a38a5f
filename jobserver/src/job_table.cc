#include "job_table.h"

#include <algorithm>
#include <utility>

#include "durable/admission.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// The messages of this long may be lost in a crash.
constexpr absl::Duration kSaveInterval = absl::Seconds(1);

}  // namespace

absl::Status JobTable::LoadStoredJobs() {
  JOIST_ASSIGN_OR_RETURN(std::vector<std::unique_ptr<StoredJob>> stored,
                         StoredJob::LoadAll(*runtime_.state));
  const absl::MutexLock lock(&mutex_);
  for (std::unique_ptr<StoredJob>& each : stored) {
    jobs_.push_back(std::make_shared<ServedJob>(runtime_, std::move(each)));
    jobs_.back()->Recover();
  }
  return absl::OkStatus();
}

void JobTable::ResumeStoredJobs() {
  const absl::MutexLock admission_lock(&admission_mutex_);
  saver_ = std::thread(&JobTable::KeepSaving, this);
  for (const std::shared_ptr<ServedJob>& job : List()) {
    if (job->has_ended() || runtime_.is_embedded) continue;
    if (job->stored()->summary().is_embedded()) {
      runtime_.log.Warn(
          Format("{} stays stopped: only the program '{}' can resume it.", job->id(), job->name()));
    } else {
      job->Resume();
    }
  }
}

void JobTable::PutPrepared(const std::string& preparation_id, Submission submission) {
  const absl::MutexLock lock(&mutex_);
  prepared_.push_back({preparation_id, std::move(submission)});
  if (prepared_.size() > kMaxPrepared) prepared_.pop_front();
}

absl::StatusOr<Submission> JobTable::TakePrepared(const std::string& preparation_id) {
  const absl::MutexLock lock(&mutex_);
  JOIST_ASSIGN_OR_RETURN(const auto prepared, FindPrepared(preparation_id));
  Submission submission = std::move(prepared->submission);
  prepared_.erase(prepared);
  return submission;
}

absl::StatusOr<std::string> JobTable::Run(const std::string& preparation_id) {
  const absl::MutexLock admission_lock(&admission_mutex_);
  JOIST_ASSIGN_OR_RETURN(Submission submission, TakeRunnable(preparation_id));
  JOIST_ASSIGN_OR_RETURN(const std::shared_ptr<ServedJob> job, Admit(std::move(submission)));
  ForgetOldJobs();
  const absl::MutexLock lock(&mutex_);
  if (std::ranges::count(jobs_, job) == 0) jobs_.push_back(job);
  return job->id();
}

absl::StatusOr<Submission> JobTable::TakeRunnable(const std::string& preparation_id) {
  const absl::MutexLock lock(&mutex_);
  if (is_closed_) return absl::UnavailableError("The job server is shutting down.");
  JOIST_ASSIGN_OR_RETURN(const auto prepared, FindPrepared(preparation_id));
  if (prepared->submission.needs_staging) {
    return absl::FailedPreconditionError("Stage the job's artifacts before running it.");
  }
  Submission submission = std::move(prepared->submission);
  prepared_.erase(prepared);
  return submission;
}

absl::StatusOr<std::shared_ptr<ServedJob>> JobTable::Admit(Submission submission) {
  const ServerLimits& limits = runtime_.limits;
  const size_t unfinished = std::ranges::count(List(), false, &ServedJob::has_ended);
  if (unfinished >= limits.running_jobs + limits.queued_jobs && !submission.is_update) {
    return absl::ResourceExhaustedError(
        Format("The server is at its limit of {} running jobs (--max-running-jobs) and {} that "
               "wait (--max-queued-jobs). Try again later.",
               limits.running_jobs, limits.queued_jobs));
  }
  if (runtime_.state != nullptr) return AdmitDurableJob(runtime_, List(), submission);
  if (submission.is_update) {
    return absl::FailedPreconditionError(
        "--update needs a job whose state is stored. Give `joist serve`, or a program that runs "
        "its own job, a --state_dir.");
  }
  return std::make_shared<ServedJob>(runtime_, std::move(submission));
}

absl::StatusOr<std::shared_ptr<ServedJob>> JobTable::Find(const std::string& job_id) const {
  const absl::MutexLock lock(&mutex_);
  for (const std::shared_ptr<ServedJob>& job : jobs_) {
    if (job->id() == job_id) return job;
  }
  return absl::NotFoundError(Format("The server has no job '{}'.", job_id));
}

std::vector<std::shared_ptr<ServedJob>> JobTable::List() const {
  const absl::MutexLock lock(&mutex_);
  return jobs_;
}

bool JobTable::Close() {
  const absl::MutexLock admission_lock(&admission_mutex_);
  {
    const absl::MutexLock lock(&mutex_);
    is_closed_ = true;
  }
  std::vector<std::shared_ptr<ServedJob>> running = List();
  std::erase_if(running, [](const std::shared_ptr<ServedJob>& job) { return job->has_ended(); });
  for (const std::shared_ptr<ServedJob>& job : running) job->Interrupt();
  for (const std::shared_ptr<ServedJob>& job : running) job->AwaitInterruption();
  if (saver_.joinable()) saver_.join();
  for (const std::shared_ptr<ServedJob>& job : List()) job->Save();
  return std::ranges::any_of(running, &ServedJob::has_ended);
}

absl::StatusOr<std::list<JobTable::Prepared>::iterator> JobTable::FindPrepared(
    const std::string& id) {
  const auto found = std::find_if(prepared_.begin(), prepared_.end(),
                                  [&](const Prepared& prepared) { return prepared.id == id; });
  if (found != prepared_.end()) return found;
  return absl::NotFoundError(
      Format("No job is waiting under the preparation '{}'. Prepare it again.", id));
}

// Age counts from a job's end: the client of a long job still has its metrics to fetch.
void JobTable::ForgetOldJobs() {
  std::vector<std::shared_ptr<ServedJob>> finished = List();
  std::ranges::reverse(finished);
  std::erase_if(finished, [](const std::shared_ptr<ServedJob>& job) { return !job->has_ended(); });
  const auto end_of = [](const std::shared_ptr<ServedJob>& job) {
    return TimestampFromProto(job->journal().state().timestamp());
  };
  std::stable_sort(finished.begin(), finished.end(),
                   [&](const auto& a, const auto& b) { return end_of(a) > end_of(b); });

  size_t pipeline_bytes = 0;
  size_t with_progress = 0;
  for (size_t newer = 0; newer < finished.size(); ++newer) {
    ServedJob& job = *finished[newer];
    pipeline_bytes += job.pipeline_bytes_in_memory();
    if (pipeline_bytes > kMaxFinishedPipelineBytes) job.ForgetPipeline();
    if (job.has_progress() && ++with_progress > kMaxFailedWithProgress) {
      runtime_.log.Warn(Format("{} gives up its state, since {} later jobs have failed.", job.id(),
                               kMaxFailedWithProgress));
      job.Cancel();
    }
    if (newer < runtime_.limits.finished_jobs || job.has_progress()) continue;
    job.Erase();
    const absl::MutexLock lock(&mutex_);
    std::erase(jobs_, finished[newer]);
  }
}

void JobTable::KeepSaving() {
  const auto await_close = [this] {
    const absl::MutexLock lock(&mutex_);
    return mutex_.AwaitWithTimeout(absl::Condition(&is_closed_), kSaveInterval);
  };
  while (!await_close()) {
    for (const std::shared_ptr<ServedJob>& job : List()) job->Save();
  }
}

}  // namespace joist::internal
