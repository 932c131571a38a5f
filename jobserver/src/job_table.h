// Every job that the server knows: prepared, running or finished.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "served_job.h"
#include "submission.h"

namespace joist::internal {

// Beyond its limits it forgets the oldest. A running job is never forgotten. Thread-safe.
class JobTable {
 public:
  static constexpr size_t kMaxPrepared = 256;
  static constexpr size_t kMaxFinished = 100;
  static constexpr size_t kMaxFinishedPipelineBytes = size_t{32} << 20;

  explicit JobTable(JobRuntime runtime) : runtime_(runtime) {}

  void PutPrepared(const std::string& preparation_id, Submission submission);
  absl::StatusOr<Submission> TakePrepared(const std::string& preparation_id);

  // Starts a prepared job, and returns its id, which is not the preparation's.
  absl::StatusOr<std::string> Run(const std::string& preparation_id);

  absl::StatusOr<std::shared_ptr<ServedJob>> Find(const std::string& job_id) const;
  std::vector<std::shared_ptr<ServedJob>> List() const;  // In the order in which they started.

  // Refuses new jobs, cancels the running ones and waits for them. Returns whether there were any.
  bool Close();

 private:
  struct Prepared {
    std::string id;
    Submission submission;
  };

  absl::StatusOr<std::list<Prepared>::iterator> FindPrepared(const std::string& id);
  void ForgetOldJobs();

  const JobRuntime runtime_;

  mutable absl::Mutex mutex_;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<Prepared> prepared_ ABSL_GUARDED_BY(mutex_);  // The oldest first.
  std::vector<std::shared_ptr<ServedJob>> jobs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
