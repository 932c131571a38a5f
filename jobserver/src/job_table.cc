#include "job_table.h"

#include <algorithm>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/status.h"

namespace joist::internal {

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
  const absl::MutexLock lock(&mutex_);
  if (is_closed_) return absl::UnavailableError("The job server is shutting down.");
  JOIST_ASSIGN_OR_RETURN(const auto prepared, FindPrepared(preparation_id));
  if (prepared->submission.needs_staging) {
    return absl::FailedPreconditionError("Stage the job's artifacts before running it.");
  }
  ForgetOldJobs();
  jobs_.push_back(std::make_shared<ServedJob>(runtime_, std::move(prepared->submission)));
  prepared_.erase(prepared);
  return jobs_.back()->id();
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
  {
    const absl::MutexLock lock(&mutex_);
    is_closed_ = true;
  }
  std::vector<std::shared_ptr<ServedJob>> running = List();
  std::erase_if(running, [](const std::shared_ptr<ServedJob>& job) { return job->has_ended(); });
  for (const std::shared_ptr<ServedJob>& job : running) job->Cancel();
  for (const std::shared_ptr<ServedJob>& job : running) job->AwaitEnd();
  return !running.empty();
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
  std::vector<std::shared_ptr<ServedJob>> finished(jobs_.rbegin(), jobs_.rend());
  std::erase_if(finished, [](const std::shared_ptr<ServedJob>& job) { return !job->has_ended(); });
  const auto end_of = [](const std::shared_ptr<ServedJob>& job) {
    return TimestampFromProto(job->journal().state().timestamp());
  };
  std::stable_sort(finished.begin(), finished.end(),
                   [&](const auto& a, const auto& b) { return end_of(a) > end_of(b); });

  size_t pipeline_bytes = 0;
  for (size_t newer = 0; newer < finished.size(); ++newer) {
    ServedJob& job = *finished[newer];
    if (const auto pipeline = job.pipeline()) pipeline_bytes += pipeline->size();
    if (pipeline_bytes > kMaxFinishedPipelineBytes) job.ForgetPipeline();
    if (newer >= kMaxFinished) std::erase(jobs_, finished[newer]);
  }
}

}  // namespace joist::internal
