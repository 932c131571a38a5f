#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "book_table.h"
#include "bundle/bundles.h"
#include "bundle/output_stager.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "kernels.h"

namespace joist::internal {
namespace {

struct ScriptPosition {
  size_t played = 0;  // Not counting elements that are yet to be committed.
  bool has_ended = false;
  std::vector<Timestamp> watermarks;
};

auto Fields(SameStruct<ScriptPosition> auto& position) {
  return std::tie(position.played, position.has_ended, position.watermarks);
}
std::string BookKey(const ScriptPosition& /*the only one*/) { return {}; }

// Plays one event each time that the job has nothing else to do.
class TestStreamKernel final : public Kernel {
 public:
  explicit TestStreamKernel(std::shared_ptr<const StageContext> context)
      : context_(std::move(context)),
        stage_(context_->stage),
        watermarks_(stage_.outputs.size(), Timestamp::Min()),
        kept_(context_->books, Book::kScriptPosition) {}

  absl::Status Restore() {
    ScriptPosition position;
    JOIST_RETURN_IF_ERROR(kept_.InheritInto(position));
    if (position.played > stage_.test_stream.size() ||
        position.watermarks.size() > watermarks_.size()) {
      return absl::FailedPreconditionError(
          Format("The script of '{}' is not the one that the job began with.", stage_.name));
    }
    played_ = position.played;
    if (position.has_ended) state_ = State::kDone;
    for (size_t output = 0; output < position.watermarks.size(); ++output) {
      Advance(output, position.watermarks[output], unannounced_);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Action>> Handle(Event event) override {
    std::vector<Action> actions = std::exchange(unannounced_, {});
    if (std::holds_alternative<event::JobQuiescent>(event)) {
      // An event that changes nothing would look like a job that is stuck.
      while (state_ == State::kIdle && actions.empty()) JOIST_RETURN_IF_ERROR(PlayNext(actions));
    } else if (const auto* offer = std::get_if<event::SlotsOffered>(&event)) {
      if (has_ready_work() && offer->slots > 0) actions.emplace_back(StartElements());
    } else if (auto* commit = std::get_if<event::Committed>(&event)) {
      if (state_ != State::kRunning) {
        return absl::InternalError(Format("No bundle of '{}' is running.", stage_.name));
      }
      state_ = State::kIdle;
      for (OutputBlock& output : commit->record.outputs) {
        actions.emplace_back(action::Emit{output.destination, std::move(output.block)});
      }
    }
    is_draining_ |= std::holds_alternative<event::DrainRequested>(event);
    if (is_draining_ && state_ == State::kIdle) End(actions);
    if (state_ == State::kIdle || is_done()) kept_.Put({played_, is_done(), watermarks_});
    return actions;
  }

  bool has_ready_work() const override { return state_ == State::kReady; }
  bool is_done() const override { return state_ == State::kDone; }
  uint64_t backlog_bytes() const override { return 0; }

  std::string DescribeHold() const override {
    if (is_done()) return Format("'{}' has finished", stage_.name);
    return Format("'{}' has played {} of its {} events, and waits for the job to settle",
                  stage_.name, played_, stage_.test_stream.size());
  }

 private:
  enum class State : uint8_t { kIdle, kReady, kRunning, kDone };

  absl::Status PlayNext(std::vector<Action>& actions) {
    if (played_ == stage_.test_stream.size()) {
      End(actions);
      return absl::OkStatus();
    }
    const TestStreamEvent& next = stage_.test_stream[played_++];
    switch (next.kind) {
      case TestStreamEvent::Kind::kElements:
        if (watermarks_.at(next.output) == Timestamp::Max()) {
          return absl::InvalidArgumentError(Format(
              "'{}' adds elements after its watermark has reached infinity. Add them before.",
              stage_.name));
        }
        state_ = State::kReady;
        break;
      case TestStreamEvent::Kind::kWatermark:
        Advance(next.output, next.watermark, actions);
        break;
      case TestStreamEvent::Kind::kProcessingTime:
        actions.emplace_back(action::AdvanceTestClock{next.advance});
        break;
    }
    return absl::OkStatus();
  }

  void End(std::vector<Action>& actions) {
    for (size_t output = 0; output < watermarks_.size(); ++output) {
      Advance(output, Timestamp::Max(), actions);
    }
    state_ = State::kDone;
  }

  void Advance(size_t output, Timestamp watermark, std::vector<Action>& actions) {
    if (watermark <= watermarks_.at(output)) return;
    watermarks_[output] = watermark;
    actions.emplace_back(action::AdvanceWatermark{output, watermark});
  }

  action::RunBundle StartElements() {
    state_ = State::kRunning;
    const auto stage_values = [context = context_, elements = &stage_.test_stream[played_ - 1]](
                                  SdkCaller&) -> absl::StatusOr<CommitRecord> {
      OutputStager stager(*context);
      JOIST_RETURN_IF_ERROR(stager.Add(elements->output, elements->values));
      CommitRecord record;
      JOIST_ASSIGN_OR_RETURN(record.outputs, stager.Finish());
      return record;
    };
    return {MakeChoreBundle(static_cast<BundleId>(played_), stage_values)};
  }

  const std::shared_ptr<const StageContext> context_;
  const Stage& stage_;
  std::vector<Timestamp> watermarks_;  // By output.
  size_t played_ = 0;
  State state_ = State::kIdle;
  bool is_draining_ = false;
  BookTable<ScriptPosition> kept_;
  std::vector<Action> unannounced_;  // The watermarks that an earlier kernel had reached.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> MakeTestStreamKernel(
    std::shared_ptr<const StageContext> context) {
  auto kernel = std::make_unique<TestStreamKernel>(std::move(context));
  JOIST_RETURN_IF_ERROR(kernel->Restore());
  return kernel;
}

}  // namespace joist::internal
