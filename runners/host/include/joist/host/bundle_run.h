// Takes one bundle from the kernel's hands to its commit.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <absl/status/status.h>

#include "joist/host/event_loop.h"
#include "joist/host/worker_pool.h"
#include "joist/model/metrics.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"
#include "joist/stage/commit_record.h"
#include "joist/stage/transaction.h"

namespace joist::internal {

class AttemptRun;

// What one job's bundles run on.
struct BundleResources {
  EventLoop& loop;
  WorkerPool& workers;
  BlockStore& blocks;
  bool is_draining = false;  // A bundle that starts so runs its stage's drain program, if any.
};

// Called inside the loop. All must be set. Any may cancel the run.
struct BundleListener {
  // Commits the record of a split, or of the attempt that succeeded. An error ends the run.
  std::function<absl::Status(CommitRecord)> commit_split;
  std::function<absl::Status(CommitRecord)> commit;

  // Calls back, at once or later, with whether all that has been committed is now durable.
  std::function<void(std::function<void(bool)>)> await_durable;

  // Whether to throw a successful attempt away and make another, which tests the user's code.
  std::function<bool()> should_repeat;

  // The running attempt's totals so far, and every attempt's last ones.
  std::function<void(MetricSet)> on_progress;
  std::function<void(const MetricSet&, bool failed)> on_attempt_end;

  // is_worth_splitting() has become true, or a split has been answered.
  std::function<void()> on_split_state_change;

  std::function<void(const std::string&)> on_warning;

  // The last call, after any finalization, and the only one that may destroy the run. An error is
  // kCancelled, or a message for the user.
  std::function<void(const absl::Status&)> on_end;
};

// Attempts a bundle until it commits, fails for good or is cancelled. For use inside the loop.
class BundleRun {
 public:
  static constexpr int kMaxAttempts = 4;
  static constexpr Duration kFirstBackOff{100};

  // Starts at once, and must live until on_end.
  BundleRun(const BundleResources& resources, const Stage& stage, std::shared_ptr<Bundle> bundle,
            BundleListener listener);
  ~BundleRun();

  // A run that waits for a worker ends once the pool has answered, as closing it does.
  void Cancel();

  // For a bundle that started before its job began to drain: checkpoints it, so that the rest of
  // its restrictions can be truncated.
  void Drain();

  // Whether the bundle can be split, and has run for long enough since it began or was last asked.
  bool is_worth_splitting() const;
  bool is_splitting() const;

  // Asks the worker to keep only `fraction` of what remains. Requires is_worth_splitting().
  void Split(double fraction);

 private:
  void StartAttempt();
  void OnSuccess(CommitRecord record);
  void OnFailure(const absl::Status& error);
  void Finalize();
  void End(absl::Status outcome);

  const BundleResources resources_;
  const Stage& stage_;
  const std::shared_ptr<Bundle> bundle_;
  BundleListener listener_;
  std::unique_ptr<AttemptRun> attempt_;
  Timer back_off_;
  int failures_ = 0;
  bool is_cancelled_ = false;
  bool is_overtaken_by_drain_ = false;
};

}  // namespace joist::internal
