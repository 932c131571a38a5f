#include "attempt_run.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <string>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "prepared_input.h"

namespace joist::internal {
namespace {

// How often a running attempt reports its metrics, and an unbounded one is checkpointed.
constexpr Duration kTickPeriod = std::chrono::seconds(1);

// A split costs a bundle, and perhaps a new worker, so a short bundle is left alone.
constexpr Duration kFirstSplitDelay{200};
constexpr Duration kLongestSplitDelay{3200};

std::set<std::string> EnvironmentsOf(const Stage& stage, const Bundle& bundle) {
  std::set<std::string> environments;
  const auto add = [&](const std::optional<SdkProgram>& program) {
    if (program) environments.insert(program->environment_id);
  };
  if (bundle.runs_program()) add(stage.program);
  add(stage.merge_windows);
  for (const SideInput& side_input : stage.side_inputs) add(side_input.mapping.program);
  return environments;
}

bool Truncates(const BundleResources& resources, const Stage& stage) {
  return resources.is_draining && stage.drain_program;
}

// Output and watermarks appear only at a commit, which a source that never pauses never reaches.
bool MayNeverEnd(const BundleResources& resources, const Stage& stage) {
  return stage.kind == Stage::Kind::kSplittable && !stage.is_bounded &&
         !Truncates(resources, stage);
}

}  // namespace

bool IsRetriable(const absl::Status& error) {
  return absl::IsAborted(error) || absl::IsUnavailable(error) || absl::IsCancelled(error);
}

AttemptRun::AttemptRun(const BundleResources& resources, const Stage& stage, Bundle& bundle,
                       const BundleListener& listener, EndCallback on_end)
    : loop_(resources.loop),
      blocks_(resources.blocks),
      stage_(stage),
      program_(Truncates(resources, stage) ? stage.drain_program : stage.program),
      needs_checkpoints_(MayNeverEnd(resources, stage)),
      bundle_(bundle),
      listener_(listener),
      on_end_(std::move(on_end)),
      lease_(resources.workers),
      tick_(loop_),
      split_wait_(loop_),
      split_delay_(kFirstSplitDelay) {
  for (const std::string& environment_id : EnvironmentsOf(stage, bundle)) {
    ++outstanding_;
    resources.workers.Acquire(
        environment_id, [this, environment_id](absl::StatusOr<std::unique_ptr<Worker>> worker) {
          if (worker.ok()) {
            lease_.Add(environment_id, *std::move(worker));
          } else {
            error_.Update(worker.status());
          }
          if (--outstanding_ == 0) Begin();
        });
  }
  if (outstanding_ == 0) loop_.Post([this] { Begin(); });
}

void AttemptRun::Begin() {
  ++outstanding_;
  if (error_.ok()) {
    absl::StatusOr<std::unique_ptr<Transaction>> transaction = bundle_.Begin(lease_);
    error_ = transaction.status();
    if (transaction.ok()) transaction_ = *std::move(transaction);
  }
  if (error_.ok() && bundle_.runs_program() && program_) {
    attempt_ = lease_.NewAttempt(*program_);
    StartProgram();
  } else {
    Settle();
  }
}

void AttemptRun::StartProgram() {
  is_running_ = true;
  tick_.Start(kTickPeriod, [this] { Tick(); });
  WaitBeforeSplitting();
  loop_.Offload(
      [this] {
        absl::StatusOr<BundleResult> result = RunProgram();
        MetricSet metrics = result.ok() ? result->metrics : attempt_->Metrics();
        return std::pair(std::move(result), std::move(metrics));
      },
      [this](auto ended) { OnProgramEnded(std::move(ended.first), std::move(ended.second)); });
}

// Runs outside the loop.
absl::StatusOr<BundleResult> AttemptRun::RunProgram() {
  if (!stage_.merge_windows) return lease_.Run(*attempt_, *transaction_);
  PreparedInput input(*transaction_);
  JOIST_RETURN_IF_ERROR(input.Prepare(blocks_));
  return lease_.Run(*attempt_, input);
}

void AttemptRun::OnProgramEnded(absl::StatusOr<BundleResult> result, MetricSet metrics) {
  is_running_ = false;
  tick_.Stop();
  split_wait_.Stop();
  metrics_ = std::move(metrics);
  if (result.ok()) {
    result_ = *std::move(result);
    needs_finalization_ = result_.needs_finalization;
  } else if (is_splitting_) {
    Fail(result.status());
  } else {
    // With nothing to interrupt, the harness is dismissed and not cut off, so it can tear down.
    NoteFailure(result.status());
  }
  Settle();
}

void AttemptRun::Tick() {
  tick_.Start(kTickPeriod, [this] { Tick(); });

  if (needs_checkpoints_ && can_split()) Split(0);

  if (std::exchange(is_asking_progress_, true)) return;
  ++outstanding_;
  loop_.Offload([this] { return attempt_->Metrics(); },
                [this](MetricSet metrics) {
                  is_asking_progress_ = false;
                  if (is_running_) listener_.on_progress(std::move(metrics));
                  Settle();
                });
}

bool AttemptRun::can_split() const {
  if (!is_running_ || is_splitting_ || !error_.ok()) return false;
  const int64_t least_count = stage_.kind == Stage::Kind::kSplittable ? 1 : 2;
  return transaction_->SplittableCount().value_or(0) >= least_count;
}

bool AttemptRun::is_worth_splitting() const { return !split_wait_.is_set() && can_split(); }

void AttemptRun::Split(double fraction) {
  is_splitting_ = true;
  ++outstanding_;
  loop_.Offload([this, fraction] { return AskForSplit(fraction); },
                [this](SplitOutcome outcome) { OnSplitAnswered(std::move(outcome)); });
}

void AttemptRun::CheckpointFromNowOn() {
  needs_checkpoints_ = true;
  if (can_split()) Split(0);
}

// Runs outside the loop.
AttemptRun::SplitOutcome AttemptRun::AskForSplit(double fraction) {
  const std::optional<int64_t> count = transaction_->SplittableCount();
  if (!count) return {};
  absl::StatusOr<std::optional<BundleSplit>> answer = attempt_->TrySplit(fraction, *count);
  if (!answer.ok()) return {.worker_status = answer.status()};
  std::optional<BundleSplit>& split = *answer;
  if (!split) return {};
  return {.record = transaction_->Split(*std::move(split))};
}

void AttemptRun::OnSplitAnswered(SplitOutcome outcome) {
  is_splitting_ = false;
  if (outcome.record) {
    split_delay_ = kFirstSplitDelay;
    absl::StatusOr<CommitRecord>& record = *outcome.record;
    const absl::Status status =
        record.ok() ? listener_.commit_split(*std::move(record)) : record.status();
    if (!status.ok()) Fail(status);
  } else if (outcome.worker_status.ok()) {
    split_delay_ = std::min(2 * split_delay_, kLongestSplitDelay);
  } else if (error_.ok()) {
    // The worker may have dropped work that nobody else has been given.
    Fail(absl::UnavailableError(
        Format("the outcome of a split is unknown: {}", outcome.worker_status.message())));
  }
  if (is_running_) WaitBeforeSplitting();
  listener_.on_split_state_change();
  Settle();
}

void AttemptRun::WaitBeforeSplitting() {
  split_wait_.Start(split_delay_, [this] { listener_.on_split_state_change(); });
}

void AttemptRun::Fail(const absl::Status& error) {
  NoteFailure(error);
  if (attempt_ != nullptr) attempt_->Cancel();
}

void AttemptRun::NoteFailure(const absl::Status& error) {
  // A later error says more than a retriable one, unless it only echoes Fail()'s cancellation.
  if (error_.ok() || (IsRetriable(error_) && !absl::IsCancelled(error))) error_ = error;
  lease_.Spoil();
}

// Notes that a call has come back. The last one finishes the attempt.
void AttemptRun::Settle() {
  if (--outstanding_ > 0) return;
  if (!error_.ok()) {
    End(error_);
    return;
  }
  loop_.Offload([this] { return transaction_->Finish(std::move(result_)); },
                [this](absl::StatusOr<CommitRecord> record) {
                  if (!record.ok()) Fail(record.status());
                  if (!error_.ok()) record = error_;
                  End(std::move(record));
                });
}

void AttemptRun::End(absl::StatusOr<CommitRecord> record) {
  const EndCallback on_end = std::move(on_end_);
  on_end(std::move(record));
}

}  // namespace joist::internal
