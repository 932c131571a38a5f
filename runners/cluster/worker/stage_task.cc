#include "stage_task.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>
#include <vector>

#include "joist/model/format.h"
#include "task_graph.h"

namespace joist::internal {
namespace {

// Each keeps its harness until a checkpoint completes.
constexpr int kMostParkedBundles = 4;

constexpr size_t kLeastCreditBytes = size_t{2} << 20;

// In a micro-batch, sources and timers start bundles for this long.
constexpr Duration kTurnLength = std::chrono::seconds(1);

constexpr Duration kReportPeriod = std::chrono::seconds(1);
constexpr Duration kLogWait = std::chrono::milliseconds(100);

}  // namespace

StageTask::StageTask(const WorkerJob& job, const TaskIdentity& identity, SpillingStore& blocks,
                     TaskState& state, Uplink& uplink)
    : job_(job),
      stage_(job.plan.stages[identity.stage]),
      pace_(identity.pace),
      is_batch_(job.spec.mode == Mode::kBatch),
      has_test_stream_(HasTestStream(job.plan)),
      blocks_(blocks),
      state_(state),
      uplink_(uplink),
      inputs_(job.plan, identity.stage, identity.parallelism),
      outputs_(stage_, uplink),
      ledger_(identity.stage, identity.partition, job.logs),
      kernel_(job, identity.stage,
              {blocks, state, uplink, outputs_, ledger_, checkpoints_, [this] { Review(); }}),
      progress_{.stage = identity.stage, .partition = identity.partition},
      turn_(pace_ == Pace::kContinuous ? Turn::kWorking : Turn::kResting) {}

void StageTask::Start(TaskState::Restored restored) {
  has_had_turn_ = restored.position.has_value();
  const TaskPosition position =
      restored.position.value_or(TaskPosition{.script_clock = job_.spec.submitted_at});
  ledger_.Restore(position.totals);
  inputs_.Restore(position.input_watermarks);
  absl::Status status = kernel_.Start(position);
  for (const Parcel& parcel : position.senders) {
    if (parcel.progress) status.Update(inputs_.Note(parcel.side_input, *parcel.progress));
  }
  if (!status.ok()) Fail(status);

  for (Block& block : restored.undelivered) {
    kernel_.Tell(event::BlockArrived{.block = std::move(block)});
  }
  const std::vector<Timestamp>& watermarks = inputs_.watermarks();
  for (size_t side = 0; side < stage_.side_inputs.size(); ++side) {
    kernel_.Tell(event::WatermarkAdvanced{side, watermarks[side + 1]});
  }
  kernel_.Tell(event::WatermarkAdvanced{.watermark = watermarks.front()});
  KeepReporting();
  Review();
}

void StageTask::Receive(Parcel parcel, size_t bytes) {
  uncredited_bytes_ += bytes;
  if (turn_ == Turn::kResting) turn_ = Turn::kReceiving;
  if (parcel.block) ReceiveBlock(parcel.side_input, *std::move(parcel.block));
  if (parcel.progress) ReceiveProgress(parcel.side_input, *parcel.progress);
  Review();
}

void StageTask::ReceiveBlock(std::optional<size_t> side_input, Block block) {
  StageStatistics& counts = ledger_.counts();
  counts.input_bytes += BytesOf(block);
  if (!side_input) counts.input_elements += std::reduce(block.counts.begin(), block.counts.end());
  if (side_input || !stage_.needs_stable_input) {
    kernel_.Tell(event::BlockArrived{side_input, std::move(block)});
    return;
  }
  unstable_input_.push_back(std::move(block));
  checkpoints_.Add([this](bool is_durable) {
    if (is_durable) kernel_.Tell(event::BlockArrived{.block = std::move(unstable_input_.front())});
    unstable_input_.pop_front();
  });
}

void StageTask::ReceiveProgress(std::optional<size_t> side_input, const TaskProgress& progress) {
  if (const absl::Status status = inputs_.Note(side_input, progress); !status.ok()) {
    Fail(status);
    return;
  }
  kernel_.AdvanceScriptClock(inputs_.test_clock());
  const event::WatermarkAdvanced advance{side_input,
                                         inputs_.watermarks()[side_input ? *side_input + 1 : 0]};
  if (AwaitsCheckpoint(advance)) {
    checkpoints_.Add([this, advance](bool /*is_durable*/) { kernel_.Tell(advance); });
  } else {
    kernel_.Tell(advance);
  }
}

// No bundle reads a bounded side input before its end, so holding that back makes it stable.
bool StageTask::AwaitsCheckpoint(const event::WatermarkAdvanced& advance) const {
  if (!advance.side_input) return !unstable_input_.empty();
  return stage_.needs_stable_input && stage_.side_inputs[*advance.side_input].is_bounded &&
         advance.watermark == Timestamp::Max();
}

// The first turn or round plays no event, so that all that is bounded can settle first.
void StageTask::EndInput() {
  turn_ = Turn::kWorking;
  turn_start_ = job_.loop.clock().Now();
  owes_test_event_ = std::exchange(has_had_turn_, true);
  Review();
}

void StageTask::Step(int64_t round) {
  stepped_round_ = round;
  owes_test_event_ = round > 0;
  Review();
}

void StageTask::Snapshot(int64_t id) {
  wanted_snapshot_ = id;
  Review();
}

void StageTask::OnCheckpointComplete(int64_t id) {
  checkpoints_.OnComplete(id);
  Review();
}

void StageTask::Review() {
  if (std::exchange(is_review_due_, true)) return;
  job_.loop.Post([this] {
    is_review_due_ = false;
    if (!kernel_.status().ok()) {
      WindDown();
    } else if (!is_writing_snapshot_) {
      Settle();
    }
  });
}

void StageTask::Close(Task on_closed) {
  on_closed_ = std::move(on_closed);
  Fail(absl::CancelledError("The task was closed."));
  Review();
}

void StageTask::WindDown() {
  if (!std::exchange(has_reported_failure_, true)) {
    wake_.Stop();
    next_report_.Stop();
    log_wait_.Stop();
    SendReport();
    uplink_.SendFailure(kernel_.status());
  }
  checkpoints_.Abandon();
  if (!on_closed_) return;
  blocks_.Cancel();
  if (kernel_.running_bundles() == 0) std::exchange(on_closed_, nullptr)();
}

void StageTask::Settle() {
  do {
    kernel_.TellTime();
    if (WantsBundle() && !uplink_.is_behind()) kernel_.Tell(event::SlotsOffered{.slots = 1});
  } while (kernel_.status().ok() && is_quiescent() && PlayOn());
  if (is_quiescent()) CheckForStall();
  if (!kernel_.status().ok() || AwaitsLastLogs()) return;

  if (is_quiescent() && has_test_stream_) NoteRound();
  if (pace_ == Pace::kInTurns) {
    EndTurnIfOver();
  } else {
    Announce();
    if (is_done() && !has_said_done_) SendIdle(Duration::max());
  }
  GrantCredit();
  ScheduleWake();
  if (!wanted_snapshot_) return;
  kernel_.CutBundlesShort();
  if (kernel_.running_bundles() == 0 && !WantsBundle()) {
    WriteSnapshot(*std::exchange(wanted_snapshot_, std::nullopt));
  }
}

bool StageTask::WantsBundle() const {
  const Kernel& kernel = kernel_.kernel();
  if (kernel_.running_bundles() > 0 || kernel_.parked_bundles() >= kMostParkedBundles) return false;
  if (!kernel.has_ready_work() || !IsAllowedInThisTurn()) return false;
  if (is_batch_ && stage_.is_keyed() && inputs_.watermarks().front() < Timestamp::Max()) {
    return false;
  }
  // With its input used up, all tasks of a stage with state have the same input watermark, and a
  // later task can take over key groups from several of them.
  const bool keeps_state =
      stage_.kind == Stage::Kind::kStateful || (stage_.is_keyed() && !stage_.is_bounded);
  return !wanted_snapshot_ || (keeps_state && kernel.backlog_bytes() > 0);
}

bool StageTask::IsAllowedInThisTurn() const {
  if (turn_ != Turn::kWorking) return turn_ == Turn::kReceiving && is_batch_;
  if (pace_ == Pace::kContinuous || is_batch_) return true;
  if (job_.loop.clock().Now() < turn_start_ + kTurnLength) return true;
  return !IsUnboundedSource(stage_) && (has_test_stream_ || kernel_.kernel().backlog_bytes() > 0);
}

bool StageTask::is_quiescent() const {
  return turn_ == Turn::kWorking && kernel_.running_bundles() == 0 &&
         !kernel_.kernel().has_ready_work() && unstable_input_.empty();
}

bool StageTask::is_done() const {
  return kernel_.kernel().is_done() && kernel_.running_bundles() == 0 && checkpoints_.empty();
}

// A harness's logs have a stream of their own, which can trail the end of their bundle. After a
// stage with no outputs, there may be no later task to report them.
bool StageTask::AwaitsLastLogs() {
  if (last_logs_ == LastLogs::kNotDue && stage_.outputs.empty() && is_done()) {
    last_logs_ = LastLogs::kAwaited;
    log_wait_.Start(kLogWait, [this] {
      last_logs_ = LastLogs::kGathered;
      Review();
    });
  }
  return last_logs_ == LastLogs::kAwaited;
}

// Plays a TestStream's next event or, once all before this task have ended theirs, moves the test
// clock to the next timer. Returns whether there was either.
bool StageTask::PlayOn() {
  const bool is_event_due = std::exchange(owes_test_event_, false) || is_batch_;
  if (stage_.kind == Stage::Kind::kTestStream) {
    if (!is_event_due || kernel_.kernel().is_done()) return false;
    kernel_.Tell(event::JobQuiescent{});
    return true;
  }
  if (!kernel_.follows_test_clock() || kernel_.wake_time() == Timestamp::Max() ||
      !inputs_.are_exhausted()) {
    return false;
  }
  kernel_.SkipToWakeTime();
  return true;
}

void StageTask::CheckForStall() {
  const bool may_go_on = stage_.kind == Stage::Kind::kTestStream || kernel_.kernel().is_done() ||
                         kernel_.wake_time() < Timestamp::Max() || !checkpoints_.empty() ||
                         std::ranges::min(inputs_.watermarks()) < Timestamp::Max();
  if (may_go_on) return;
  Fail(absl::FailedPreconditionError(
      Format("The job can make no progress: {}.", kernel_.kernel().DescribeHold())));
}

void StageTask::NoteRound() {
  progress_.is_exhausted = stage_.kind == Stage::Kind::kTestStream ? kernel_.kernel().is_done()
                                                                   : inputs_.are_exhausted();
  const int64_t round = inputs_.has_senders() ? inputs_.round() : stepped_round_;
  if (std::exchange(progress_.round, round) != round) SendIdle(TimeUntilWake());
}

void StageTask::EndTurnIfOver() {
  if (turn_ != Turn::kWorking || kernel_.running_bundles() > 0 || WantsBundle()) return;
  const bool has_work = kernel_.kernel().has_ready_work() || !checkpoints_.empty() ||
                        stage_.kind == Stage::Kind::kTestStream;
  if (is_batch_ && !has_work && TimeUntilWake() < Duration::max()) return;
  turn_ = Turn::kResting;
  outputs_.ForgetAnnouncements();
  Announce();
  SendIdle(has_work ? Duration(0) : TimeUntilWake());
}

Duration StageTask::TimeUntilWake() const {
  const Timestamp time = kernel_.wake_time();
  if (time == Timestamp::Max() || kernel_.follows_test_clock()) return Duration::max();
  return std::max(time - job_.loop.clock().Now(), Duration(0));
}

void StageTask::Announce() {
  progress_.test_clock = kernel_.script_clock();
  outputs_.Announce(progress_);
}

// Input is refused only while there is a backlog that the task can work off without more of it.
void StageTask::GrantCredit() {
  const bool is_working = kernel_.running_bundles() > 0 || WantsBundle();
  if (is_working && kernel_.kernel().backlog_bytes() > blocks_.working_bytes() / 2) return;
  if (uncredited_bytes_ < kLeastCreditBytes) return;
  uplink_.Send({TaskReply::kCredit, static_cast<int64_t>(std::exchange(uncredited_bytes_, 0))});
}

void StageTask::ScheduleWake() {
  // The time of day may jump while a timer counts down.
  constexpr Duration kLongestSleep = std::chrono::minutes(1);

  const Duration wait = TimeUntilWake();
  if (wait == Duration::max()) {
    wake_.Stop();
  } else {
    wake_.Start(std::min(wait, kLongestSleep), [this] { Review(); });
  }
}

void StageTask::WriteSnapshot(int64_t id) {
  is_writing_snapshot_ = true;
  checkpoints_.OnSnapshot(id);
  TaskPosition position{inputs_.watermarks(), kernel_.script_clock(), kernel_.test_clock(),
                        ledger_.totals()};
  if (pace_ == Pace::kInTurns) position.senders = inputs_.LatestProgress();
  std::vector<Block> undelivered(unstable_input_.begin(), unstable_input_.end());
  uplink_.SendWith([this, position = std::move(position),
                    undelivered = std::move(undelivered)](FrameSocket& socket) {
    JOIST_RETURN_IF_ERROR(state_.Snapshot(
        position, undelivered, [&](int key_group, bool appends, const PackedRecord& piece) {
          return socket.Write({TaskReply::kPiece, key_group, appends ? 1 : 0}, piece.pieces());
        }));
    job_.loop.Post([this] {
      is_writing_snapshot_ = false;
      uplink_.Send({TaskReply::kSnapshotEnd});
      Review();
    });
    return absl::OkStatus();
  });
}

void StageTask::SendIdle(Duration wait) {
  has_said_done_ = is_done();
  SendReport();
  uplink_.Send({TaskReply::kIdle, progress_.round, has_said_done_ ? -1 : wait.count()});
}

StageActivity StageTask::Activity() const {
  if (!kernel_.status().ok()) return {.watermark = Timestamp::Min()};
  if (is_done()) return {};
  const Timestamp watermark =
      stage_.outputs.empty() ? inputs_.watermarks().front() : outputs_.watermark();
  return {.running_bundles = kernel_.running_bundles(),
          .backlog_bytes = kernel_.kernel().backlog_bytes(),
          .watermark = StageActivity::UnfinishedAt(watermark),
          .hold = kernel_.kernel().DescribeHold()};
}

void StageTask::SendReport() {
  std::optional<std::string> report = ledger_.NextReport(blocks_.spilled_bytes(), Activity());
  if (report) uplink_.Send({TaskReply::kReport}, *std::move(report));
}

// Nobody listens to a task that rests, so it leaves the logs to the others.
void StageTask::KeepReporting() {
  next_report_.Start(kReportPeriod, [this] {
    if (turn_ != Turn::kResting && !uplink_.is_behind()) SendReport();
    KeepReporting();
  });
}

}  // namespace joist::internal
