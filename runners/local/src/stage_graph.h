// A job's kernels, and the blocks, watermarks and time that pass between them.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "back_pressure.h"
#include "job_store.h"
#include "joist/host/clock.h"
#include "joist/local/engine.h"
#include "joist/local/mode.h"
#include "joist/stage/kernel.h"
#include "watermark_router.h"

namespace joist::internal {

// Each method returns once all that it caused has been delivered. After an error the graph is of
// no further use. Not thread-safe.
class StageGraph {
 public:
  StageGraph(const Plan& plan, Mode mode, BlockStore& blocks, const Clock& clock, JobStore& store);

  // Makes the kernels, from what the store has loaded. Each gets a seed of its own, drawn from the
  // one in `options`.
  absl::Status Start(const KernelOptions& options);

  // The stages that can start a bundle and are not held back, upstream first.
  std::vector<StageId> ReadyStages() const;

  uint64_t backlog_bytes(StageId id) const;
  std::vector<StageActivity> Activity() const;

  // Requires a ready stage. Returns null if its work needed no bundle after all. The bundle must be
  // destroyed before the matching call of OnBundleGone().
  absl::StatusOr<std::shared_ptr<Bundle>> TakeBundle(StageId id);
  absl::Status Commit(StageId id, CommitRecord record);
  void OnBundleGone(StageId id);

  // Delivers what the store no longer holds back.
  absl::Status DeliverReleased();

  // Tells every kernel that the job drains.
  absl::Status Drain();

  // When Wake() is next needed, by the real clock. Max() means never.
  Timestamp next_wake() const;
  absl::Status Wake();

  // For when nothing else can progress: plays the next event of a TestStream or, once those have
  // ended, moves the test clock to the next timer. Returns whether there was either.
  absl::StatusOr<bool> AdvanceTest();

  bool is_done() const;

  // Says which stage holds the watermark, and why. Requires !is_done().
  absl::Status ExplainStall() const;

  // To be called once a minute. Returns a warning if a stage has long kept the job waiting.
  std::optional<std::string> CheckForIdleness();

 private:
  struct Node {
    std::unique_ptr<OrderedStore> state;
    std::unique_ptr<Kernel> kernel;  // Freed, with its state, once the stage is done.
    Timestamp now = Timestamp::Min();
    Timestamp wake_at = Timestamp::Max();
    int bundles = 0;             // Taken and not yet gone.
    bool has_progressed = true;  // Since the last check for idleness.
    int64_t idle_minutes = 0;
  };

  bool is_active(StageId id) const;
  bool follows_test_clock(StageId id) const;
  Timestamp NowFor(StageId id) const;
  Timestamp EarliestWake(bool on_test_clock) const;
  std::vector<Backlog> Backlogs() const;
  bool KeepsJobWaiting(StageId id) const;

  absl::Status Send(StageId id, Event event);
  absl::Status DeliverAll();
  absl::Status Deliver(StageId id, Event event);
  void CarryOut(StageId id, Action action);
  void Forward(StageId to, Event event);
  void SetTestClock(Timestamp now);
  void AdvanceOutput(StageId id, const action::AdvanceWatermark& advance);
  void QueueDueWakes();
  void FreeIfDone(StageId id);

  const Plan& plan_;
  const Mode mode_;
  BlockStore& blocks_;
  const Clock& clock_;
  JobStore& store_;
  WatermarkRouter watermarks_;
  std::vector<Node> nodes_;
  std::deque<AddressedEvent> undelivered_;
  std::shared_ptr<Bundle> taken_;       // Set only within TakeBundle().
  std::deque<StageId> test_streams_;    // In the order of their turns.
  std::optional<Timestamp> test_time_;  // Set if the plan has a TestStream.
};

}  // namespace joist::internal
