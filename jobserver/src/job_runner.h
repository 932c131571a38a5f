// Runs one job's plan on the engine.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "cluster_jobs.h"
#include "guard/secrets.h"
#include "joist/cluster/cluster_run.h"
#include "joist/fnapi/fn_server.h"
#include "joist/jobserver/limits.h"
#include "joist/local/engine.h"
#include "journal.h"
#include "run_queue.h"
#include "server_log.h"
#include "submission.h"
#include "watch/element_sampler.h"

namespace joist::internal {

class StateDirectory;
class StoredJob;

// What all jobs share. It outlives them.
struct JobRuntime {
  FnServer& fn_server;
  Engine& engine;
  const ClusterEngines& cluster_engines;
  const ServerLog& log;
  const ServerLimits& limits;
  RunQueue& queue;
  const StateDirectory* state = nullptr;  // Null unless jobs are durable.
  bool is_embedded = false;
};

// Keeps the journal up to date during a run, but gives it no final state. A durable job may have
// many runs, one after the other. Thread-safe.
class JobRunner {
 public:
  JobRunner(JobRuntime runtime, std::string job_id, Journal& journal, Secrets secrets)
      : runtime_(runtime),
        id_(std::move(job_id)),
        journal_(journal),
        secrets_(std::move(secrets)) {}

  // Waits for its turn. Returns the engine's outcome, once the workers are gone. Takes the
  // submission's plan.
  absl::Status Run(Submission& submission, const StoredJob* stored);

  // Makes this run end soon, and every later one at once, until Release(). A durable job on a
  // cluster runs on there.
  void Stop();
  void Release();

  // As Stop(), but for good.
  void Cancel();

  // Whether Stop() has been called, after waiting up to `timeout` for that.
  bool AwaitStop(absl::Duration timeout) const;

  // Drains this run, and every later one.
  void Drain();
  bool is_draining() const;

  // Of the current run, or else of the last.
  job_pb::MetricResults Metrics() const;
  std::vector<std::string> StageSummary() const;

  void Warn(const std::string& message);

  // They are hidden in every message and outcome.
  const Secrets& secrets() const { return secrets_; }

  ElementSampler& sampler() { return sampler_; }

 private:
  std::unique_ptr<RunQueue::Place> AwaitTurn();  // Null if the job is stopped first.
  JobEnvironments EnvironmentsOf(const Submission& submission);
  absl::StatusOr<std::unique_ptr<WorkerFactory>> NewWorkerFactory(const Submission& submission);
  absl::Status RunPlan(Submission& submission, const StoredJob* stored);
  absl::StatusOr<std::unique_ptr<RunningJob>> StartLocally(Submission& submission,
                                                           const StoredJob* stored,
                                                           JobListener listener);
  absl::StatusOr<std::unique_ptr<RunningJob>> StartOnCluster(Submission& submission,
                                                             const StoredJob* stored,
                                                             JobListener listener);
  void ConcludeOnCluster(const std::vector<std::string>& temporary_directories);
  void Inform(const std::string& message);
  void StopRun() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Adopt(std::unique_ptr<RunningJob> running, std::map<std::string, std::string> names);
  void Retire(bool has_succeeded);

  const JobRuntime runtime_;
  const std::string id_;
  Journal& journal_;
  const Secrets secrets_;
  ElementSampler sampler_;

  mutable absl::Mutex mutex_;
  bool is_stopped_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_turn_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_draining_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<RunningJob> running_ ABSL_GUARDED_BY(mutex_);
  ClusterRun* detachable_ ABSL_GUARDED_BY(mutex_) = nullptr;  // The same, if it may outlive us.
  std::map<std::string, std::string> transform_names_ ABSL_GUARDED_BY(mutex_);
  JobStatistics last_statistics_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
