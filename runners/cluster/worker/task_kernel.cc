#include "task_kernel.h"

#include <utility>

#include "joist/host/test_clock.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/watch/watched_workers.h"
#include "task_graph.h"

namespace joist::internal {
namespace {

// Harnesses cache user state by program, and outlive tasks. Under an id of its own, a task that has
// been restored cannot be served what they had cached for an earlier one.
const Stage& StageFor(const WorkerJob& job, StageId id) {
  const Stage& stage = job.plan.stages[id];
  if (stage.kind != Stage::Kind::kStateful || !stage.program) return stage;
  Stage& renamed = job.renamed_stages.emplace_back(stage);
  renamed.program->id = ProgramAlias(stage.program->id, job.renamed_stages.size());
  return renamed;
}

}  // namespace

TaskKernel::TaskKernel(const WorkerJob& job, StageId stage, TaskParts parts)
    : job_(job),
      parts_(std::move(parts)),
      stage_(StageFor(job, stage)),
      has_test_stream_(HasTestStream(job.plan)) {}

absl::Status TaskKernel::Start(const TaskPosition& position) {
  script_clock_ = position.script_clock;
  test_clock_ = position.test_clock;
  const KeyGroupRange range = parts_.state.key_groups();
  KernelOptions options{
      .first_key_group = range.first, .end_key_group = range.end, .books = &parts_.state.books()};
  if (follows_test_clock())
    options.sdk_clock = [&clock = job_.loop.clock()] { return clock.Now(); };
  JOIST_ASSIGN_OR_RETURN(kernel_,
                         MakeKernel(job_.plan, stage_.id, parts_.state, parts_.blocks, options));
  return absl::OkStatus();
}

void TaskKernel::Stop(const absl::Status& cause) {
  if (!status_.ok()) return;
  status_ = cause;
  for (const auto& [id, run] : runs_) run->Cancel();
  parts_.on_change();
}

void TaskKernel::Tell(Event event) {
  TellTime();
  Handle(std::move(event));
}

void TaskKernel::TellTime() {
  const Timestamp now = follows_test_clock() ? test_clock() : job_.loop.clock().Now();
  if (now <= told_time_) return;
  told_time_ = now;
  Handle(event::ClockAdvanced{now});
}

void TaskKernel::CutBundlesShort() {
  for (const auto& [id, run] : runs_) {
    if (run->is_worth_splitting()) run->Split(0);
  }
}

// A splittable DoFn that pauses is waiting for the real world, even in a test.
bool TaskKernel::follows_test_clock() const {
  return has_test_stream_ && stage_.kind != Stage::Kind::kSplittable;
}

void TaskKernel::Handle(Event event) {
  if (!status_.ok()) return;
  absl::StatusOr<std::vector<Action>> actions = kernel_->Handle(std::move(event));
  if (!actions.ok()) {
    Stop({actions.status().code(),
          Format("'{}' failed: {}", stage_.name, actions.status().message())});
    return;
  }
  for (Action& action : *actions) CarryOut(std::move(action));
}

void TaskKernel::CarryOut(Action action) {
  if (auto* run = std::get_if<action::RunBundle>(&action)) {
    Run(std::move(run->bundle));
  } else if (auto* emit = std::get_if<action::Emit>(&action)) {
    parts_.ledger.counts().output_bytes += BytesOf(emit->block);
    parts_.uplink.SendBlock(emit->destination, std::move(emit->block));
  } else if (const auto* advance = std::get_if<action::AdvanceWatermark>(&action)) {
    if (job_.spec.mode == Mode::kBatch && advance->watermark < Timestamp::Max()) return;
    parts_.outputs.Advance(advance->output, advance->watermark);
    parts_.ledger.counts().watermark = parts_.outputs.watermark();
  } else if (const auto* wake = std::get_if<action::WakeAt>(&action)) {
    wake_time_ = wake->time;
  } else {
    script_clock_ = AdvancedTestTime(script_clock_, std::get<action::AdvanceTestClock>(action).by);
  }
}

void TaskKernel::Run(std::shared_ptr<Bundle> bundle) {
  const BundleId id = bundle->id();
  runs_[id] = std::make_unique<BundleRun>(BundleResources{job_.loop, job_.harnesses, parts_.blocks},
                                          stage_, std::move(bundle), ListenTo(id));
}

BundleListener TaskKernel::ListenTo(BundleId id) {
  TaskLedger& ledger = parts_.ledger;
  BundleListener listener;
  listener.commit_split = [this, &ledger](CommitRecord record) {
    ++ledger.counts().splits;
    return Commit(std::move(record));
  };
  listener.commit = [this, &ledger](CommitRecord record) {
    if (status_.ok()) ledger.RecordCommit(record.metrics);
    return Commit(std::move(record));
  };
  listener.await_durable = std::bind_front(&TaskKernel::Park, this);
  listener.should_repeat = [] { return false; };
  listener.on_progress = std::bind_front(&TaskLedger::RecordProgress, &ledger);
  listener.on_attempt_end = std::bind_front(&TaskLedger::RecordAttempt, &ledger);
  listener.on_split_state_change = parts_.on_change;
  listener.on_warning = [this](const std::string& message) {
    job_.logs.Add({.severity = WorkerLog::Severity::kWarning, .message = message});
  };
  listener.on_end = [this, id](const absl::Status& status) {
    runs_.erase(id);
    if (!status.ok()) Stop(status);
    parts_.on_change();
  };
  return listener;
}

absl::Status TaskKernel::Commit(CommitRecord record) {
  Tell(event::Committed{std::move(record)});
  parts_.on_change();
  return status_;
}

void TaskKernel::Park(std::function<void(bool)> then) {
  ++parked_bundles_;
  parts_.checkpoints.Add([this, then = std::move(then)](bool is_durable) {
    --parked_bundles_;
    then(is_durable);
  });
}

}  // namespace joist::internal
