// One attempt at a bundle, from finding its workers to its commit record.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <absl/status/statusor.h>

#include "joist/host/bundle_run.h"
#include "worker_lease.h"

namespace joist::internal {

// Whether `error` came from a worker or the user's code, so that another attempt may do better.
bool IsRetriable(const absl::Status& error);

// For use inside the loop. Destroying it discards the transaction and gives the workers back.
class AttemptRun {
 public:
  using EndCallback = std::function<void(absl::StatusOr<CommitRecord>)>;

  // Starts at once. Calls `on_end`, which may destroy it, when nothing is outstanding.
  AttemptRun(const BundleResources& resources, const Stage& stage, Bundle& bundle,
             const BundleListener& listener, EndCallback on_end);

  void Cancel() { Fail(absl::CancelledError("the attempt was cancelled")); }

  bool is_worth_splitting() const;
  bool is_splitting() const { return is_splitting_; }
  void Split(double fraction);

  // Asks at once, and again at intervals, since a worker may decline.
  void CheckpointFromNowOn();

  // The totals that the worker last reported.
  const MetricSet& metrics() const { return metrics_; }

  bool needs_finalization() const { return needs_finalization_; }

  // Blocks. For after the commit.
  absl::Status Finalize() { return attempt_->Finalize(); }

 private:
  // The worker's answer to a split, as the transaction recorded it.
  struct SplitOutcome {
    absl::Status worker_status;
    std::optional<absl::StatusOr<CommitRecord>> record;  // Empty unless the worker did split.
  };

  void Begin();
  void StartProgram();
  absl::StatusOr<BundleResult> RunProgram();
  void OnProgramEnded(absl::StatusOr<BundleResult> result, MetricSet metrics);
  void Tick();
  bool can_split() const;
  SplitOutcome AskForSplit(double fraction);
  void OnSplitAnswered(SplitOutcome outcome);
  void WaitBeforeSplitting();
  void Fail(const absl::Status& error);  // Also interrupts the worker.
  void NoteFailure(const absl::Status& error);
  void Settle();
  void End(absl::StatusOr<CommitRecord> record);

  EventLoop& loop_;
  BlockStore& blocks_;
  const Stage& stage_;
  const std::optional<SdkProgram>& program_;
  bool needs_checkpoints_;
  Bundle& bundle_;
  const BundleListener& listener_;
  EndCallback on_end_;

  // Each of these three must outlive the next.
  WorkerLease lease_;
  std::unique_ptr<Transaction> transaction_;
  std::unique_ptr<Attempt> attempt_;

  int outstanding_ = 0;  // Calls that have left the loop and not come back.
  bool is_running_ = false;
  bool is_splitting_ = false;
  bool is_asking_progress_ = false;
  bool needs_finalization_ = false;
  absl::Status error_;
  BundleResult result_;
  MetricSet metrics_;

  Timer tick_;
  Timer split_wait_;  // Set while it is too early to split.
  Duration split_delay_;
};

}  // namespace joist::internal
