// One partition of one stage: when it runs bundles, takes snapshots and rests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "checkpoint_queue.h"
#include "joist/host/spilling_store.h"
#include "task_inputs.h"
#include "task_kernel.h"

namespace joist::internal {

// Runs one bundle at a time, as an engine gives a task one core. For use inside the loop.
class StageTask {
 public:
  StageTask(const WorkerJob& job, const TaskIdentity& identity, SpillingStore& blocks,
            TaskState& state, Uplink& uplink);

  // Comes first, unless the task fails or closes before.
  void Start(TaskState::Restored restored);

  // The engine's requests. `bytes` is the size of the parcel as it came.
  void Receive(Parcel parcel, size_t bytes);
  void EndInput();
  void Step(int64_t round);
  void Snapshot(int64_t id);
  void OnCheckpointComplete(int64_t id);

  // Draws the consequences of whatever has changed, in a later task of the loop.
  void Review();

  void Fail(const absl::Status& failure) { kernel_.Stop(failure); }

  // Requires that the uplink has stopped. The task may be destroyed once `on_closed` is called.
  void Close(Task on_closed);

 private:
  enum class Turn : uint8_t { kResting, kReceiving, kWorking };
  enum class LastLogs : uint8_t { kNotDue, kAwaited, kGathered };

  void ReceiveBlock(std::optional<size_t> side_input, Block block);
  void ReceiveProgress(std::optional<size_t> side_input, const TaskProgress& progress);
  bool AwaitsCheckpoint(const event::WatermarkAdvanced& advance) const;

  void Settle();
  void WindDown();
  bool WantsBundle() const;
  bool IsAllowedInThisTurn() const;
  bool is_quiescent() const;
  bool is_done() const;
  bool AwaitsLastLogs();
  bool PlayOn();
  void CheckForStall();
  void NoteRound();
  void EndTurnIfOver();
  Duration TimeUntilWake() const;
  void Announce();
  void GrantCredit();
  void ScheduleWake();
  void WriteSnapshot(int64_t id);
  void SendIdle(Duration wait);
  StageActivity Activity() const;
  void SendReport();
  void KeepReporting();

  const WorkerJob& job_;
  const Stage& stage_;
  const Pace pace_;
  const bool is_batch_;
  const bool has_test_stream_;
  SpillingStore& blocks_;
  TaskState& state_;
  Uplink& uplink_;

  TaskInputs inputs_;
  TaskOutputs outputs_;
  TaskLedger ledger_;
  CheckpointQueue checkpoints_;
  TaskKernel kernel_;

  std::deque<Block> unstable_input_;  // Each has a waiter in checkpoints_.
  size_t uncredited_bytes_ = 0;
  TaskProgress progress_;  // Without the watermark, which outputs_ has.

  Turn turn_;  // A continuous task is always working.
  Timestamp turn_start_;
  bool has_had_turn_ = false;
  int64_t stepped_round_ = -1;
  bool owes_test_event_ = false;
  bool has_said_done_ = false;
  LastLogs last_logs_ = LastLogs::kNotDue;

  std::optional<int64_t> wanted_snapshot_;
  bool is_writing_snapshot_ = false;

  Timer wake_{job_.loop};
  Timer next_report_{job_.loop};
  Timer log_wait_{job_.loop};
  bool is_review_due_ = false;
  bool has_reported_failure_ = false;
  Task on_closed_;
};

}  // namespace joist::internal
