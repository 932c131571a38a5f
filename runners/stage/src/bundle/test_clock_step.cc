#include "bundle/test_clock_step.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/model/layout.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

class TestClockStep final : public KeyedStep {
 public:
  TestClockStep(const StageContext& context, Timestamp test_time, TimerLayout layout,
                std::unique_ptr<KeyedStep> step)
      : context_(context),
        test_time_(test_time),
        layout_(std::move(layout)),
        step_(std::move(step)) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    JOIST_ASSIGN_OR_RETURN(std::optional<InputChunk> chunk, step_->NextInput());
    if (chunk && chunk->timer_endpoint) {
      chunk->bytes = Shift(*chunk->timer_endpoint, chunk->bytes, -lead());
    }
    return chunk;
  }

  absl::Status OnTimers(size_t endpoint, std::string_view timers) override {
    return step_->OnTimers(endpoint, Shift(endpoint, timers, lead()));
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    return step_->OnState(request);
  }

  absl::StatusOr<KeyedChanges> Finish() override { return step_->Finish(); }

 private:
  // The SDK read its clock before this does, so advancing by exactly a timer's delay fires it.
  Duration lead() const { return test_time_ - context_.sdk_clock(); }

  // What is malformed stays as it is, for the step to refuse.
  std::string Shift(size_t endpoint, std::string_view timers, Duration by) const {
    const std::vector<TimerFamily>& families = context_.stage.timer_families;
    if (endpoint >= families.size() || families[endpoint].is_event_time) return std::string(timers);
    ByteWriter out;
    TimerView timer;
    for (ByteReader in(timers); !in.done();) {
      layout_.Read(in, timer);
      if (!in.ok()) return std::string(timers);
      timer.fire_time = timer.fire_time + by;
      PutTimer(out, timer);
    }
    return out.Release();
  }

  const StageContext& context_;
  const Timestamp test_time_;
  const TimerLayout layout_;
  const std::unique_ptr<KeyedStep> step_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<KeyedStep>> OnTestClock(const StageContext& context,
                                                       Timestamp test_time,
                                                       std::unique_ptr<KeyedStep> step) {
  const ValueCoders& input = context.stage.input;
  JOIST_ASSIGN_OR_RETURN(TimerLayout layout,
                         TimerLayout::For(input.element.components[0], input.window));
  return std::make_unique<TestClockStep>(context, test_time, std::move(layout), std::move(step));
}

}  // namespace joist::internal
