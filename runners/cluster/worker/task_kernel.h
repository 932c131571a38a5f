// One task's kernel, the time that it sees, and the bundles that it hands out.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include <absl/status/status.h>

#include "checkpoint_queue.h"
#include "joist/host/bundle_run.h"
#include "joist/stage/kernel.h"
#include "task_ledger.h"
#include "task_outputs.h"
#include "task_state.h"
#include "uplink.h"
#include "worker_job.h"

namespace joist::internal {

// The parts of a task that its kernel acts on. They outlive it.
struct TaskParts {
  BlockStore& blocks;
  TaskState& state;
  Uplink& uplink;
  TaskOutputs& outputs;
  TaskLedger& ledger;
  CheckpointQueue& checkpoints;

  std::function<void()> on_change;  // After anything that a bundle has done.
};

// Carries out the kernel's actions. Its owner decides when bundles start. For use inside the loop.
class TaskKernel {
 public:
  TaskKernel(const WorkerJob& job, StageId stage, TaskParts parts);

  // Makes the kernel, from whatever its state holds. Comes before all other calls but Stop().
  absl::Status Start(const TaskPosition& position);

  // The first error. From then on events are ignored, and the bundles are being cancelled.
  const absl::Status& status() const { return status_; }
  void Stop(const absl::Status& cause);

  const Kernel& kernel() const { return *kernel_; }

  // Each event finds the kernel's clock up to date.
  void Tell(Event event);
  void TellTime();

  // A bundle that has committed, and only waits to be finalized, is parked.
  int running_bundles() const { return static_cast<int>(runs_.size()) - parked_bundles_; }
  int parked_bundles() const { return parked_bundles_; }

  // Asks running bundles to hand back what they have not begun.
  void CutBundlesShort();

  // When the kernel has asked to be woken, by the clock that it follows. Max() means never.
  Timestamp wake_time() const { return wake_time_; }
  bool follows_test_clock() const;

  // The script's clock is that of the whole job. After its end each task's own runs on from there.
  Timestamp script_clock() const { return script_clock_; }
  Timestamp test_clock() const { return std::max(script_clock_, test_clock_); }
  void AdvanceScriptClock(Timestamp to) { script_clock_ = std::max(script_clock_, to); }
  void SkipToWakeTime() { test_clock_ = wake_time_; }

 private:
  void Handle(Event event);
  void CarryOut(Action action);
  void Run(std::shared_ptr<Bundle> bundle);
  BundleListener ListenTo(BundleId id);
  absl::Status Commit(CommitRecord record);
  void Park(std::function<void(bool)> then);

  const WorkerJob& job_;
  const TaskParts parts_;
  const Stage& stage_;
  const bool has_test_stream_;

  absl::Status status_;
  std::unique_ptr<Kernel> kernel_;
  std::map<BundleId, std::unique_ptr<BundleRun>> runs_;
  int parked_bundles_ = 0;

  Timestamp told_time_ = Timestamp::Min();
  Timestamp wake_time_ = Timestamp::Max();
  Timestamp script_clock_ = Timestamp::Min();
  Timestamp test_clock_ = Timestamp::Min();
};

}  // namespace joist::internal
