#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "catch.h"
#include "joist/model/format.h"
#include "keyed/stateful_rig.h"

namespace joist::internal::keyed_test {
namespace {

// An element of the key "k" in the window [0, 100), whose value is its time.
Element InWindow(int64_t time) { return {"k", time, At(time), {Span(0, 100)}}; }

std::string Describe(const DoFnCall& timer) {
  return Format("{}@{}", timer.timer_tag, timer.time.millis());
}

// A rig whose DoFn outputs each timer that fires.
class TimerRig : public StatefulRig {
 public:
  explicit TimerRig(Stage stage = StatefulStage()) : StatefulRig(std::move(stage)) {
    on_timer = [this](const DoFnCall& timer) {
      Output(Describe(timer));
      then(timer);
    };
  }

  std::function<void(const DoFnCall&)> then = [](const DoFnCall&) {};
};

TEST_CASE("the last set or clear of a timer wins, and it waits for the watermark") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) {
    call.SetTimer(kEventFamily, At(5), "moved");
    call.SetTimer(kEventFamily, At(20), "moved");
    call.SetTimer(kEventFamily, At(5), "cleared");
    call.ClearTimer(kEventFamily, "cleared");
    call.ClearTimer(kOtherEventFamily, "moved");
  };
  rig.Send({InWindow(1)});
  rig.AdvanceWatermark(At(20));
  CHECK(rig.TakeOutputs().empty());
  rig.AdvanceWatermark(At(21));
  CHECK(rig.TakeOutputs() == Outputs{"moved@20"});
}

TEST_CASE("a timer that another sets or clears takes its place in time order") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) {
    call.SetTimer(kOtherEventFamily, At(10), "a");
    call.SetTimer(kEventFamily, At(20), "b");
    call.SetTimer(kEventFamily, At(30), "c");
  };
  rig.then = [](const DoFnCall& timer) {
    if (timer.timer_tag != "a") return;
    timer.SetTimer(kEventFamily, At(15), "new");
    timer.ClearTimer(kEventFamily, "b");
  };
  rig.Send({InWindow(1)});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeOutputs() == Outputs{"a@10", "new@15", "c@30"});
}

TEST_CASE("a timer that another sets comes before the key's later timers in other windows") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) { call.SetTimer(kEventFamily, call.time, "first"); };
  rig.then = [](const DoFnCall& timer) {
    if (timer.timer_tag == "first") timer.SetTimer(kEventFamily, timer.time + Duration(5), "next");
  };
  rig.Send({{"k", 0, At(10), {Span(0, 100)}}, {"k", 0, At(20), {Span(20, 120)}}});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeOutputs() == Outputs{"first@10", "next@15", "first@20", "next@25"});
}

TEST_CASE("a processing-time timer that another sets comes before later ones in other windows") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) { call.SetTimer(kClockFamily, call.time, "first"); };
  rig.then = [](const DoFnCall& timer) {
    if (timer.timer_tag == "first") timer.SetTimer(kClockFamily, timer.time + Duration(5), "next");
  };
  rig.Send({{"k", 0, At(10), {Span(0, 100)}}, {"k", 0, At(20), {Span(20, 120)}}});
  rig.AdvanceClock(At(1000));
  CHECK(rig.TakeOutputs() == Outputs{"first@10", "next@15", "first@20", "next@25"});
}

TEST_CASE("a key's timers in many windows and families fire in order, in few bundles") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) { call.SetTimer(call.value % 2, call.time); };
  std::vector<Element> input;
  Outputs expected;
  for (int time = 0; time < 500; ++time) {
    input.push_back({"k", time, At(time), {Span(time, time + 1)}});
    expected.push_back(Format("@{}", time));
  }
  rig.Send(input);
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeOutputs() == expected);
  CHECK(rig.bundles() == 3);  // For the input, the timers, and the expiries.
}

TEST_CASE("a pending timer holds the output at its hold time") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) { call.SetTimer(kClockFamily, At(1000), At(7), ""); };
  rig.Send({InWindow(1)});
  rig.AdvanceWatermark(At(50));
  rig.AdvanceClock(At(999));
  CHECK(rig.output_watermark() == At(7));
  rig.AdvanceClock(At(1000));
  CHECK(rig.TakeOutputs() == Outputs{"@1000"});
  CHECK(rig.output_watermark() == At(50));
}

TEST_CASE("a timer beyond its window's expiry fires at expiry, while its output is still wanted") {
  TimerRig rig;
  rig.process = [](const DoFnCall& call) { call.SetTimer(kEventFamily, At(70)); };
  rig.then = [&](const DoFnCall& timer) {
    CHECK(rig.output_watermark() <= At(99));
    timer.SetTimer(kEventFamily, timer.time + Duration(20));
  };
  rig.Send({InWindow(1)});
  rig.AdvanceWatermark(GENERATE(At(100), Timestamp::Max()));
  CHECK(rig.TakeOutputs() == Outputs{"@70", "@90", "@110"});
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("the end of the input fires processing-time timers, and cuts off an endless chain") {
  const auto [links, firings] = GENERATE(table<int, size_t>({{3, 3}, {1'000'000, 100}}));
  Stage stage = StatefulStage();
  UseGlobalWindow(stage);
  TimerRig rig(stage);
  rig.process = [](const DoFnCall& call) { call.SetTimer(kClockFamily, At(1)); };
  rig.then = [last = At(links)](const DoFnCall& timer) {
    if (timer.time < last) timer.SetTimer(kClockFamily, timer.time + Duration(1));
  };
  rig.Send({InWindow(1)});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeOutputs().size() == firings);
  CHECK(rig.output_watermark() == Timestamp::Max());
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("the expiration timer comes last, once, and still sees the state") {
  Stage stage = StatefulStage(/*has_expiration_timer=*/true);
  stage.windowing.allowed_lateness = Duration(10);
  StatefulRig rig(stage);
  rig.process = [](const DoFnCall& call) {
    if (call.key == "k") call.SetTimer(kEventFamily, At(109));
  };
  rig.on_timer = [&](const DoFnCall& timer) {
    timer.Append({}, timer.timer_family == kExpirationFamily ? "x" : "t");
    rig.Output(timer.key + Describe(timer) + timer.Read({}));
    if (timer.timer_family == kExpirationFamily) timer.SetTimer(kEventFamily, At(5));
  };
  rig.Send({InWindow(1), {"stateless", 1, At(1), {Span(0, 100)}}});
  rig.AdvanceWatermark(At(109));
  CHECK(rig.TakeOutputs().empty());
  rig.SetWatermark(At(200));
  CHECK(rig.output_watermark() == At(109));
  rig.AdvanceWatermark(At(200));
  CHECK_THAT(rig.TakeOutputs(),
             Catch::Matchers::UnorderedEquals(Outputs{"k@109t", "k@109tx", "stateless@109x"}));
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("a value reaches the DoFn once for each of its windows that has not expired") {
  StatefulRig rig(StatefulStage());
  rig.process = [&](const DoFnCall& call) { rig.Output(call.window); };
  rig.AdvanceWatermark(At(10));
  rig.Send({{"k", 1, At(7), {Span(0, 10), Span(1, 11), Span(5, 15)}}});
  CHECK(rig.TakeOutputs() == Outputs{EncodeWindow(Span(1, 11)), EncodeWindow(Span(5, 15))});
  CHECK(rig.dropped_late() == 1);
}

TEST_CASE("time-sorted input waits for the watermark, and takes turns with timers") {
  Stage stage = StatefulStage();
  stage.needs_time_sorted_input = true;
  TimerRig rig(stage);
  rig.process = [&](const DoFnCall& call) {
    rig.Output(std::to_string(call.value));
    if (call.value == 3) call.SetTimer(kEventFamily, At(25));
  };
  rig.Send({InWindow(30), InWindow(5)});
  rig.Send({InWindow(20), InWindow(3), InWindow(5)});
  rig.SetWatermark(At(10));
  CHECK(rig.output_watermark() == At(3));
  rig.AdvanceWatermark(At(10));
  CHECK(rig.TakeOutputs() == Outputs{"3", "5", "5"});
  rig.Send({InWindow(4)});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeOutputs() == Outputs{"20", "@25", "30"});
  CHECK(rig.dropped_late() == 1);
  CHECK(rig.IsStoreEmpty());
}

// What a pseudo-random DoFn does to its timers when it is called at `time`. All are set for later.
struct TimerChange {
  TimerChange(int seed, int64_t time, int turn) {
    std::minstd_rand random(static_cast<unsigned>(seed * 7919 + time * 31 + turn));
    random.discard(2);
    family = random() % 2;
    tag = std::string(1, static_cast<char>('a' + random() % 3));
    fire_time = time + 1 + static_cast<int64_t>(random() % 40);
    clears = random() % 3 == 0 || fire_time >= 200;
  }

  size_t family;
  std::string tag;
  int64_t fire_time;
  bool clears;
};

// The timers of one key and window.
class NaiveTimers {
 public:
  void Call(int seed, int64_t time) {
    for (const int turn : {0, 1}) {
      const TimerChange change(seed, time, turn);
      timers_[{change.family, change.tag}] = change.fire_time;
      if (change.clears) timers_.erase({change.family, change.tag});
    }
  }

  void Advance(int seed, int64_t watermark, Outputs& fired) {
    while (Earliest() < watermark) {
      const auto next = std::find_if(timers_.begin(), timers_.end(),
                                     [&](const auto& timer) { return timer.second == Earliest(); });
      const int64_t time = next->second;
      fired.push_back(Format("{}@{}", next->first.second, time));
      timers_.erase(next);
      Call(seed, time);
    }
  }

  int64_t Earliest() const {
    int64_t earliest = INT64_MAX;
    for (const auto& [name, time] : timers_) earliest = std::min(earliest, time);
    return earliest;
  }

 private:
  std::map<std::pair<size_t, std::string>, int64_t> timers_;
};

TEST_CASE("random timers fire as they would one at a time") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  std::mt19937 random(seed);
  StatefulRig rig(StatefulStage());
  rig.should_discard = [&] { return random() % 5 == 0; };
  rig.process = [&](const DoFnCall& call) {
    for (const int turn : {0, 1}) {
      const TimerChange change(seed, call.time.millis(), turn);
      call.SetTimer(change.family, At(change.fire_time), change.tag);
      if (change.clears) call.ClearTimer(change.family, change.tag);
    }
  };
  rig.on_timer = [&](const DoFnCall& timer) {
    rig.Output(timer.key + Describe(timer));
    rig.process(timer);
  };

  std::map<std::string, NaiveTimers> model;
  for (int64_t watermark = 0; watermark < 300; watermark += 1 + static_cast<int>(random() % 50)) {
    rig.AdvanceWatermark(At(watermark));
    std::map<std::string, Outputs> fired;
    for (const std::string& output : rig.TakeOutputs()) {
      fired[output.substr(0, 1)].push_back(output.substr(1));
    }
    for (auto& [key, timers] : model) {
      Outputs expected;
      timers.Advance(seed, watermark, expected);
      REQUIRE(fired[key] == expected);
    }
    REQUIRE(rig.output_watermark() == At(watermark));

    std::vector<Element> input(watermark < 150 ? random() % 8 : 0);
    for (Element& element : input) {
      const int64_t time = watermark + static_cast<int>(random() % 30);
      element = {{static_cast<char>('p' + random() % 5)}, 0, At(time), {Span(0, 200)}};
      model[element.key].Call(seed, time);
    }
    rig.Send(input);
  }
  CHECK(rig.IsStoreEmpty());
}

}  // namespace
}  // namespace joist::internal::keyed_test
