#include "job.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

int ParallelismOf(const JobOptions& options, int slots) {
  // With one bundle at a time, every random draw happens in the same order.
  if (options.shuffle_seed) return 1;
  return std::min(options.parallelism.value_or(slots), slots);
}

// After any other end, the kernels may have stopped in the middle of an event.
bool IsOrderly(const absl::Status& outcome) { return outcome.ok() || absl::IsCancelled(outcome); }

}  // namespace

Job::Job(const JobContext& context, std::shared_ptr<const Plan> plan,
         std::unique_ptr<WorkerFactory> workers, const JobOptions& options, Mode mode,
         std::function<void(const std::string&)> on_warning, JobLedger& ledger)
    : context_(context),
      plan_(std::move(plan)),
      options_(options),
      parallelism_(ParallelismOf(options, context.slots)),
      on_warning_(std::move(on_warning)),
      ledger_(ledger),
      memory_(context.memory, options.memory_bytes, parallelism_),
      blocks_(memory_, context.disk, options.scratch_directory),
      store_(MakeStore(mode)),
      graph_(*plan_, mode, blocks_, context.loop.clock(), *store_),
      picker_(*plan_),
      workers_(context.loop, std::move(workers), parallelism_),
      wake_(context.loop),
      idleness_check_(context.loop) {
  if (mode == Mode::kMicroBatch) rounds_.emplace(*plan_, graph_);
  if (options.shuffle_seed) random_.emplace(*options.shuffle_seed);
}

std::unique_ptr<JobStore> Job::MakeStore(Mode mode) {
  if (!options_.durability) return MakeVolatileStore(*plan_, ledger_);
  return MakeDurableStore(
      *plan_, mode, *options_.durability,
      {context_.loop, memory_, blocks_, ledger_, std::bind_front(&Job::OnStoreChange, this)});
}

void Job::OnStoreChange(const absl::Status& status) {
  if (!status.ok()) {
    const absl::Status failure(status.code(),
                               Format("The job's progress cannot be stored: {}", status.message()));
    End(failure);
    if (ending_ && IsOrderly(*ending_)) ending_ = failure;
  } else if (!ending_) {
    if (const absl::Status delivered = graph_.DeliverReleased(); !delivered.ok()) End(delivered);
  }
  context_.on_change();
}

absl::Status Job::Prepare() {
  JOIST_RETURN_IF_ERROR(store_->Load());
  KernelOptions options{.parallelism = parallelism_};
  if (random_) options.shuffle_seed = (*random_)();
  JOIST_RETURN_IF_ERROR(graph_.Start(options));
  return is_draining_ ? graph_.Drain() : absl::OkStatus();
}

int Job::pending_splits() const {
  return static_cast<int>(std::count_if(
      runs_.begin(), runs_.end(), [](const auto& entry) { return entry.second->is_splitting(); }));
}

bool Job::wants_slot() const {
  return !ending_ && running_bundles() < parallelism_ && !store_->is_behind() &&
         !StartableStages(context_.loop.clock().Now()).empty();
}

std::vector<StageId> Job::StartableStages(Timestamp now) const {
  std::vector<StageId> ready = graph_.ReadyStages();
  if (!rounds_) return ready;
  const std::optional<StageId> next = rounds_->Next(ready, !runs_.empty(), now);
  return next ? std::vector{*next} : std::vector<StageId>();
}

void Job::StartBundle() {
  const Timestamp now = context_.loop.clock().Now();
  const std::vector<StageId> ready = StartableStages(now);
  if (ready.empty()) return;  // A turn has run out since wants_slot().
  const StageId stage = random_ ? ready[(*random_)() % ready.size()] : picker_.Pick(ready);
  if (rounds_) rounds_->OnBundleStart(stage, now);
  absl::StatusOr<std::shared_ptr<Bundle>> bundle = graph_.TakeBundle(stage);
  if (!bundle.ok()) {
    End(bundle.status());
  } else if (*bundle != nullptr) {
    const RunId run = ++last_run_;
    runs_[run] =
        std::make_unique<BundleRun>(BundleResources{context_.loop, workers_, blocks_, is_draining_},
                                    plan_->stages[stage], *std::move(bundle), ListenTo(stage, run));
  }
}

BundleListener Job::ListenTo(StageId stage, RunId run) {
  constexpr uint64_t kRepeatOneIn = 4;
  BundleListener listener;
  listener.commit_split = [this, stage](CommitRecord record) {
    ledger_.RecordSplit(stage);
    return Commit(stage, std::move(record));
  };
  listener.commit = [this, stage](CommitRecord record) {
    if (!ending_) store_->RecordCommit(stage, record.metrics);
    return Commit(stage, std::move(record));
  };
  listener.await_durable = [this](std::function<void(bool)> then) {
    store_->AwaitDurable(std::move(then));
  };
  listener.should_repeat = [this, has_repeated = false]() mutable {
    return random_ && !std::exchange(has_repeated, true) && (*random_)() % kRepeatOneIn == 0;
  };
  listener.on_progress = [this, run](MetricSet totals) {
    ledger_.RecordProgress(run, std::move(totals));
  };
  listener.on_attempt_end = [this, stage, run](const MetricSet& totals, bool failed) {
    ledger_.RecordAttempt(stage, run, totals, failed);
  };
  listener.on_split_state_change = context_.on_change;
  listener.on_warning = [this](const std::string& message) {
    if (on_warning_) on_warning_(message);
  };
  listener.on_end = [this, stage, run](const absl::Status& status) {
    OnBundleEnd(stage, run, status);
  };
  return listener;
}

absl::Status Job::Commit(StageId stage, CommitRecord record) {
  if (ending_) return absl::CancelledError("the job has ended");
  absl::Status status = graph_.Commit(stage, std::move(record));
  if (!status.ok()) End(status);
  context_.on_change();
  return status;
}

void Job::OnBundleEnd(StageId stage, RunId run, const absl::Status& status) {
  runs_.erase(run);
  graph_.OnBundleGone(stage);
  if (!status.ok()) End(status);
  context_.on_change();
}

bool Job::ShareWork() { return running_bundles() + pending_splits() < parallelism_ && Split(0.5); }

bool Job::YieldSlot() { return Split(0); }

bool Job::Split(double fraction) {
  if (!options_.rebalance) return false;
  const auto run = std::find_if(runs_.begin(), runs_.end(), [](const auto& entry) {
    return entry.second->is_worth_splitting();
  });
  if (run == runs_.end()) return false;
  run->second->Split(fraction);
  return true;
}

void Job::Review() {
  ledger_.RecordSpilledBytes(blocks_.spilled_bytes());
  if (!ending_) {
    ScheduleWake();
    if (!idleness_check_.is_set()) WatchForIdleness();
    if (runs_.empty() && !store_->is_holding_back() && graph_.ReadyStages().empty()) OnQuiescent();
  }
  store_->Review();
}

void Job::ScheduleWake() {
  // The time of day may jump while a timer counts down.
  constexpr Duration kLongestSleep = std::chrono::minutes(1);

  const Timestamp time = graph_.next_wake();
  if (time == Timestamp::Max()) {
    wake_.Stop();
  } else if (!wake_.is_set() || time != wake_time_) {
    wake_time_ = time;
    wake_.Start(std::clamp(time - context_.loop.clock().Now(), Duration(0), kLongestSleep), [this] {
      if (const absl::Status status = graph_.Wake(); !status.ok()) End(status);
      context_.on_change();
    });
  }
}

void Job::WatchForIdleness() {
  idleness_check_.Start(std::chrono::minutes(1), [this] {
    const std::optional<std::string> warning = graph_.CheckForIdleness();
    if (warning && on_warning_) on_warning_(*warning);
    WatchForIdleness();
  });
}

void Job::OnQuiescent() {
  if (graph_.is_done()) {
    End(absl::OkStatus());
    return;
  }
  const absl::StatusOr<bool> has_advanced = graph_.AdvanceTest();
  if (!has_advanced.ok()) {
    End(has_advanced.status());
  } else if (*has_advanced) {
    context_.on_change();
  } else if (!wake_.is_set()) {
    End(graph_.ExplainStall());
  }
}

void Job::Cancel() { End(absl::CancelledError("The job was cancelled.")); }

void Job::Drain() {
  if (ending_ || std::exchange(is_draining_, true)) return;
  for (const auto& [id, run] : runs_) run->Drain();
  if (const absl::Status status = graph_.Drain(); !status.ok()) End(status);
  context_.on_change();
}

void Job::End(const absl::Status& outcome) {
  if (ending_) return;
  ending_ = outcome;
  wake_.Stop();
  idleness_check_.Stop();
  blocks_.Cancel();
  store_->Close(/*saves_rest=*/IsOrderly(outcome));
  for (const auto& [id, run] : runs_) run->Cancel();
  workers_.Close([this] {
    workers_stopped_ = true;
    context_.on_change();
  });
}

std::optional<absl::Status> Job::outcome() const {
  return runs_.empty() && workers_stopped_ && store_->is_idle() ? ending_ : std::nullopt;
}

}  // namespace joist::internal
