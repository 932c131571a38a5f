// One job, from Run until the server forgets it.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "joist/fnapi/fn_server.h"
#include "joist/local/engine.h"
#include "journal.h"
#include "server_log.h"
#include "submission.h"

namespace joist::internal {

// What all jobs share. It outlives them.
struct JobRuntime {
  FnServer& fn_server;
  Engine& engine;
  const ServerLog& log;
};

// Runs on a thread of its own, whether or not a client listens. Its workers and files are gone
// before its final state is published. Thread-safe.
class ServedJob {
 public:
  ServedJob(JobRuntime runtime, Submission submission);

  // Cancels the job and waits for its end.
  ~ServedJob();

  const std::string& id() const { return id_; }
  const Journal& journal() const { return journal_; }
  bool has_ended() const { return IsFinal(journal_.state().state()); }

  job_pb::JobInfo Describe() const;
  job_pb::MetricResults Metrics() const;

  // Returns before the job has ended. Does nothing to a job that has.
  void Cancel();
  void AwaitEnd() const;

  // The serialized pipeline, or null once it has been forgotten to save memory.
  std::shared_ptr<const std::string> pipeline() const;
  void ForgetPipeline();

 private:
  void Execute(Submission submission);
  absl::Status RunPlan(const Submission& submission, std::shared_ptr<const Plan> plan);
  absl::StatusOr<std::unique_ptr<WorkerFactory>> NewWorkerFactory(const Submission& submission);
  void Adopt(std::unique_ptr<RunningJob> running);
  void RetireRunningJob();
  void RemoveTemporaryDirectories(const Plan& plan);
  void Publish(const absl::Status& outcome);

  void Warn(const std::string& message);
  void OnWorkerLog(const WorkerLog& log);

  const JobRuntime runtime_;
  const std::string id_;
  const std::string name_;
  const google::protobuf::Struct options_;
  const std::map<std::string, std::string> transform_names_;
  const std::optional<uint64_t> shuffle_seed_;
  Journal journal_;

  mutable absl::Mutex mutex_;
  std::shared_ptr<const std::string> pipeline_ ABSL_GUARDED_BY(mutex_);
  bool is_cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<RunningJob> running_ ABSL_GUARDED_BY(mutex_);
  JobStatistics final_statistics_ ABSL_GUARDED_BY(mutex_);

  std::thread thread_;
};

}  // namespace joist::internal
