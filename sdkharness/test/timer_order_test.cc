// What fires when a runner sends several of a key's timers in one bundle.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bundle/cached_state.h"
#include "bundle/step.h"
#include "catch.h"
#include "joist/harness/dofn_parameters.h"
#include "joist/model/encoded.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"
#include "quiet_channel.h"

namespace joist::internal {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kX = 0;
constexpr size_t kY = 1;
constexpr size_t kBell = 2;

Timestamp At(int64_t millis) { return Timestamp::FromMillis(millis); }

// Notes each firing, as "x@10", and runs the reaction of that name.
class ReactingOperator final : public Operator {
 public:
  explicit ReactingOperator(KeyedState& state) : state_(state) {}

  std::unique_ptr<Batch> NewInputBatch() const override { return nullptr; }
  std::vector<Outlet*> outlets() override { return {}; }
  void Consume(const Batch& /*batch*/) override {}

  void Fire(std::string_view key, const ElementInfo& info, const FiredTimer& timer) override {
    state_.Enter(key, info);
    fired.push_back(Format("{}@{}", timer.name, timer.time.millis()));
    output_times.push_back(info.timestamp);
    if (reactions.contains(fired.back())) reactions.at(fired.back())();
    state_.Leave();
  }

  std::map<std::string, std::function<void()>> reactions;
  Names fired;
  std::vector<Timestamp> output_times;

 private:
  KeyedState& state_;
};

// Notes the timers that it hears of, as "x@20" or "x cleared".
class TimerChannel final : public QuietChannel {
 public:
  explicit TimerChannel(TimerLayout layout) : QuietChannel({}), layout_(std::move(layout)) {}

  void SendTimers(const TimerEndpoint& endpoint, std::string timers) override {
    TimerView timer;
    for (ByteReader in(timers); !in.done();) {
      layout_.Read(in, timer);
      heard.push_back(timer.clear ? Format("{} cleared", endpoint.family_id)
                                  : Format("{}@{}", endpoint.family_id, timer.fire_time.millis()));
    }
  }

  Names heard;

 private:
  TimerLayout layout_;
};

struct TimerRig {
  TimerRig() {
    scope.channel = &channel;
    auto owned = std::make_unique<ReactingOperator>(state);
    op = owned.get();
    step.set_operator(std::move(owned));
  }

  void SetOn(const std::string& firing, size_t cell, int64_t millis) {
    op->reactions[firing] = [=, this] { state.SetTimer(cell, "", At(millis), At(millis - 1)); };
  }

  void Send(const std::string& family, int64_t millis, int key = 1) {
    const std::string encoded_key = Encoded(key);
    ByteWriter out;
    PutTimer(out, {encoded_key, "", {WindowView{}}, false, At(millis), At(millis), {}});
    state.Fire(family, out.view());
  }

  const CoderSpec number = Codec<int>::Spec();
  const StepSpec spec{
      .coders = {Codec<std::pair<int, int>>::Spec(), {.urn = urn::kGlobalWindowCoder}}};
  TimerChannel channel{TimerLayout::For(number, spec.coders.window).value()};
  BundleScope scope;
  Step step{spec, scope};
  CachedState state{step,
                    number,
                    {{CellSpec::Kind::kEventTimer, "x"},
                     {CellSpec::Kind::kEventTimer, "y"},
                     {CellSpec::Kind::kProcessingTimer, "bell"}}};
  ReactingOperator* op = nullptr;
};

TEST_CASE("timers set in a bundle fire before a later one of that bundle, and only once") {
  TimerRig rig;
  rig.SetOn("x@10", kX, 20);
  rig.SetOn("x@20", kX, 25);
  rig.Send("x", 10);
  rig.Send("y", 30);
  rig.state.FinishBundle();

  CHECK(rig.op->fired == Names{"x@10", "x@20", "x@25", "y@30"});
  CHECK(rig.op->output_times == std::vector{At(10), At(19), At(24), At(30)});
  CHECK(rig.channel.heard == Names{"x cleared"});
}

TEST_CASE("a timer that is brought forward fires at its new time alone") {
  TimerRig rig;
  rig.SetOn("x@10", kY, 20);
  rig.Send("x", 10);
  rig.Send("y", 30);
  rig.state.FinishBundle();

  CHECK(rig.op->fired == Names{"x@10", "y@20"});
  CHECK(rig.channel.heard == Names{"y cleared"});
}

TEST_CASE("a new timer is left to the runner unless the bundle shows that it is due") {
  TimerRig rig;
  Names expected;
  int key = 1;
  SECTION("it is later") {
    rig.SetOn("x@10", kX, 40);
    expected = {"x@40"};
  }
  SECTION("it follows the clock") {
    rig.SetOn("x@10", kBell, 20);
    expected = {"bell@20"};
  }
  SECTION("it is another key's") {
    rig.SetOn("x@10", kX, 20);
    expected = {"x@20"};
    key = 2;
  }
  rig.Send("x", 10);
  rig.Send("y", 30, key);
  rig.state.FinishBundle();

  CHECK(rig.op->fired == Names{"x@10", "y@30"});
  CHECK(rig.channel.heard == expected);
}

TEST_CASE("a timer that sets itself for ever stops when the worker is cancelled") {
  TimerRig rig;
  rig.op->reactions["x@10"] = [&] {
    rig.state.SetTimer(kX, "", At(10), At(10));
    if (rig.op->fired.size() == 5) rig.scope.is_cancelled = true;
  };
  rig.Send("x", 10);

  CHECK_THROWS_AS(rig.Send("y", 30), HarnessError);
  CHECK(rig.op->fired == Names(5, "x@10"));
}

}  // namespace
}  // namespace joist::internal
