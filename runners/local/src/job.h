// One job: its stages, its running bundles, its workers and its end.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include <absl/status/status.h>

#include "job_ledger.h"
#include "job_store.h"
#include "joist/host/bundle_run.h"
#include "joist/host/disk.h"
#include "joist/host/event_loop.h"
#include "joist/host/memory_budget.h"
#include "joist/host/spilling_store.h"
#include "joist/host/worker_pool.h"
#include "joist/local/engine.h"
#include "rounds.h"
#include "stage_graph.h"
#include "stage_picker.h"

namespace joist::internal {

// What the engine's jobs share.
struct JobContext {
  EventLoop& loop;
  Disk& disk;
  MemoryBudget& memory;
  int slots = 1;

  // Called inside the loop after anything that the scheduler may want to act on.
  std::function<void()> on_change;
};

// The scheduler decides when a job may start or split a bundle, and the job decides which. For use
// inside the loop, once prepared.
class Job {
 public:
  Job(const JobContext& context, std::shared_ptr<const Plan> plan,
      std::unique_ptr<WorkerFactory> workers, const JobOptions& options, Mode mode,
      std::function<void(const std::string&)> on_warning, JobLedger& ledger);

  // Loads any stored progress and makes the kernels. If that fails, the job may be destroyed at
  // once.
  absl::Status Prepare();

  int running_bundles() const { return static_cast<int>(runs_.size()); }
  int pending_splits() const;

  // Empty once the job is ending, when its kernels may be of no use.
  std::vector<StageActivity> Activity() const {
    return ending_ ? std::vector<StageActivity>() : graph_.Activity();
  }

  // Whether StartBundle() may be called.
  bool wants_slot() const;
  void StartBundle();

  // Each asks the longest-running bundle that is worth it to split, and returns whether it did: in
  // half, to make work for an idle slot, or at once, to free its slot.
  bool ShareWork();
  bool YieldSlot();

  // Sets the next wake-up and, if the job has nothing to do, moves it on or ends it.
  void Review();

  void Cancel();
  void Drain();

  // Set once nothing runs or is being written, and every worker has stopped. The job may be
  // destroyed then.
  std::optional<absl::Status> outcome() const;

 private:
  std::unique_ptr<JobStore> MakeStore(Mode mode);
  void OnStoreChange(const absl::Status& status);
  std::vector<StageId> StartableStages(Timestamp now) const;
  BundleListener ListenTo(StageId stage, RunId run);
  absl::Status Commit(StageId stage, CommitRecord record);
  void OnBundleEnd(StageId stage, RunId run, const absl::Status& status);
  bool Split(double fraction);
  void ScheduleWake();
  void WatchForIdleness();
  void OnQuiescent();
  void End(const absl::Status& outcome);

  const JobContext& context_;
  const std::shared_ptr<const Plan> plan_;
  const JobOptions options_;
  const int parallelism_;
  const std::function<void(const std::string&)> on_warning_;
  JobLedger& ledger_;

  MemoryAccount memory_;
  SpillingStore blocks_;
  const std::unique_ptr<JobStore> store_;
  StageGraph graph_;
  StagePicker picker_;
  std::optional<Rounds> rounds_;  // Set in micro-batch mode.
  WorkerPool workers_;
  std::map<RunId, std::unique_ptr<BundleRun>> runs_;  // The oldest is first.
  RunId last_run_ = 0;
  std::optional<std::mt19937_64> random_;  // Set for the direct engine.

  Timer wake_;
  Timestamp wake_time_;  // Of wake_, while it is set.
  Timer idleness_check_;

  std::optional<absl::Status> ending_;  // The first cause wins.
  bool is_draining_ = options_.is_draining;
  bool workers_stopped_ = false;
};

}  // namespace joist::internal
