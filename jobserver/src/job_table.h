// Every job that the server knows: prepared, running or finished.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "served_job.h"
#include "submission.h"

namespace joist::internal {

// Beyond its limits it forgets the oldest. A job that can go on is never forgotten.
// Thread-safe.
class JobTable {
 public:
  static constexpr size_t kMaxPrepared = 256;
  static constexpr size_t kMaxFinishedPipelineBytes = size_t{32} << 20;
  static constexpr size_t kMaxFailedWithProgress = 10;

  explicit JobTable(JobRuntime runtime) : runtime_(runtime) {}
  ~JobTable() { Close(); }

  // For durable jobs, once each and in this order. An embedded job waits for its program.
  absl::Status LoadStoredJobs();
  void ResumeStoredJobs();

  void PutPrepared(const std::string& preparation_id, Submission submission);
  absl::StatusOr<Submission> TakePrepared(const std::string& preparation_id);

  // Starts a prepared job, and returns its id, which is not the preparation's.
  absl::StatusOr<std::string> Run(const std::string& preparation_id);

  absl::StatusOr<std::shared_ptr<ServedJob>> Find(const std::string& job_id) const;
  std::vector<std::shared_ptr<ServedJob>> List() const;  // In the order in which they started.

  // Refuses new jobs, suspends or cancels the running ones, and waits for them. Returns whether
  // any was cancelled.
  bool Close();

 private:
  struct Prepared {
    std::string id;
    Submission submission;
  };

  absl::StatusOr<std::list<Prepared>::iterator> FindPrepared(const std::string& id);
  absl::StatusOr<Submission> TakeRunnable(const std::string& preparation_id);
  absl::StatusOr<std::shared_ptr<ServedJob>> Admit(Submission submission);
  void ForgetOldJobs();
  void KeepSaving();

  const JobRuntime runtime_;

  // Held while a job is admitted, which waits for the disk and must not hold up other calls.
  absl::Mutex admission_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  std::thread saver_ ABSL_GUARDED_BY(admission_mutex_);

  mutable absl::Mutex mutex_;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<Prepared> prepared_ ABSL_GUARDED_BY(mutex_);  // The oldest first.
  std::vector<std::shared_ptr<ServedJob>> jobs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
