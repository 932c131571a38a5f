// Random streams through the whole engine, with retries, against naive models.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "catch.h"
#include "event_pipeline.h"
#include "keyed/dice.h"
#include "keyed/naive_grouping.h"

namespace joist::internal {
namespace {

using keyed_test::At;
using keyed_test::Dice;
using keyed_test::Element;
using keyed_test::Panes;
using Values = std::vector<int64_t>;
using Groups = std::map<std::pair<std::string, IntervalWindow>, Values>;

// Runs the plan with random slots, bundle sizes and failures, and checks all its watermarks.
void Run(Plan plan, Mode mode, int seed, EventSdk& sdk) {
  SimulatedEngine engine(seed, {.workers = 1 + seed % 4});
  SimulatedJob& job = engine.NewJob(std::move(plan), {});
  job.options.mode = mode;
  if (seed % 5 == 0) job.options.shuffle_seed = seed;
  sdk.failures_left = 3;
  sdk.Serve(job);
  engine.Start(job);
  REQUIRE(engine.simulation().RunUntil([&] {
    if (!job.outcome) sdk.CheckWatermarks();
    return job.outcome.has_value();
  }));
  REQUIRE(job.outcome == absl::OkStatus());
  CAPTURE(sdk.violations);
  CHECK(sdk.violations.empty());
}

// Leaves out a pane's timestamp and timing. They depend on the output watermark, which the model is
// given and does not compute.
Panes WithoutTiming(Panes panes) {
  for (std::string& pane : panes) {
    const size_t slash = pane.find('/');
    const size_t index = pane.rfind(' ', slash);
    pane = pane.substr(0, pane.find(" @")) + pane.substr(index, slash - index) +
           (pane.ends_with("last") ? " last" : "");
  }
  std::sort(panes.begin(), panes.end());
  return panes;
}

Panes Describe(const std::vector<EventPane>& panes) {
  Panes texts;
  for (const EventPane& pane : panes) {
    texts.push_back(
        keyed_test::DescribePane(pane.key, pane.window, pane.values, pane.time, pane.info));
  }
  std::sort(texts.begin(), texts.end());
  return texts;
}

std::vector<TestStreamEvent> PlayRandomScript(Dice& dice, const Windowing& windowing,
                                              keyed_test::NaiveGrouping& model) {
  using Kind = TestStreamEvent::Kind;
  std::vector<TestStreamEvent> script = {{.kind = Kind::kWatermark, .watermark = At(100)}};
  Timestamp watermark = At(100);
  Timestamp now;
  for (int step = 0; step < 30; ++step) {
    Events events;
    if (const int choice = dice.Below(4); choice == 0) {
      watermark = watermark + Duration(dice.Below(12));
      script.push_back({.kind = Kind::kWatermark, .watermark = watermark});
    } else if (choice == 1) {
      script.push_back({.kind = Kind::kProcessingTime, .advance = Duration(dice.Below(6))});
      now = now + script.back().advance;
    } else {
      events.resize(1 + dice.Below(5));
      for (Element& event : events) event = dice.RandomElement(windowing, watermark.millis());
      script.push_back({.values = Encode(events)});
    }
    model.RunBundle(events, watermark, Timestamp::Min(), now);
  }
  model.RunBundle({}, Timestamp::Max(), Timestamp::Min(), now);
  return script;
}

TEST_CASE("a script with late data yields the panes of a naive model, under any trigger") {
  const int seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  Dice dice(seed);
  Windowing windowing = dice.RandomWindowing();
  windowing.emit_empty_on_time_pane = false;
  keyed_test::NaiveGrouping model(windowing);
  Plan plan = ScriptedPlan(PlayRandomScript(dice, windowing, model), windowing);

  EventSdk sdk;
  Run(std::move(plan), dice.Below(2) == 0 ? Mode::kStreaming : Mode::kMicroBatch, seed, sdk);

  CHECK(WithoutTiming(Describe(sdk.panes)) == WithoutTiming(model.panes));
}

TEST_CASE("windows that fire once, at their end, yield exactly the panes of a naive model") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  Dice dice(seed);
  const Windowing windowing{.emit_empty_final_pane = seed % 2 == 0};
  keyed_test::NaiveGrouping model(windowing);
  Plan plan = ScriptedPlan(PlayRandomScript(dice, windowing, model), windowing);

  EventSdk sdk;
  Run(std::move(plan), Mode::kStreaming, seed, sdk);

  std::sort(model.panes.begin(), model.panes.end());
  CHECK(Describe(sdk.panes) == model.panes);
}

// Each event has a value of its own.
std::vector<Events> RandomShards(Dice& dice, const Windowing& windowing) {
  std::vector<Events> shards(1 + dice.Below(3));
  int64_t count = 0;
  for (Events& shard : shards) {
    for (int64_t near = 100; near < 300; near += dice.Below(20)) {
      shard.push_back(dice.RandomElement(windowing, near));
      shard.back().value = count++;
    }
  }
  return shards;
}

// Joins any two windows of a key that overlap, until none do.
Groups MergeNaively(const Groups& groups) {
  for (const auto& [a, a_values] : groups) {
    for (const auto& [b, b_values] : groups) {
      if (a == b || a.first != b.first || !a.second.Overlaps(b.second)) continue;
      Groups fewer = groups;
      fewer.erase(a);
      fewer.erase(b);
      Values& values =
          fewer[{a.first,
                 {std::min(a.second.start, b.second.start), std::max(a.second.end, b.second.end)}}];
      values.insert(values.end(), a_values.begin(), a_values.end());
      values.insert(values.end(), b_values.begin(), b_values.end());
      std::sort(values.begin(), values.end());
      return MergeNaively(fewer);
    }
  }
  return groups;
}

Groups GroupNaively(const std::vector<Events>& shards, bool merges) {
  Groups apart;
  for (const Events& shard : shards) {
    for (const Element& event : shard) {
      for (const IntervalWindow& window : event.windows) {
        apart[{event.key, window}].push_back(event.value);
      }
    }
  }
  return merges ? MergeNaively(apart) : apart;
}

// What the panes come to in the end: all of them together or, if they accumulate, the fullest. A
// pane of a session counts for the one of `sessions` that it has grown into.
Groups AddUp(const std::vector<EventPane>& panes, const Windowing& windowing,
             const Groups& sessions) {
  Groups groups;
  for (const EventPane& pane : panes) {
    IntervalWindow window = pane.window;
    for (const auto& [id, unused] : sessions) {
      const bool contains =
          id.second.start <= pane.window.start && pane.window.end <= id.second.end;
      if (id.first == pane.key && contains) window = id.second;
    }
    Values& values = groups[{pane.key, window}];
    if (windowing.accumulation == Windowing::Accumulation::kDiscarding) {
      values.insert(values.end(), pane.values.begin(), pane.values.end());
    } else if (window == pane.window && pane.values.size() > values.size()) {
      values = pane.values;
    }
    std::sort(values.begin(), values.end());
  }
  return groups;
}

TEST_CASE("where nothing is dropped and no trigger finishes, the three modes agree") {
  const int seed = GENERATE(range(0, 60));
  const Mode mode = GENERATE(Mode::kBatch, Mode::kMicroBatch, Mode::kStreaming);
  CAPTURE(seed, mode);
  Dice dice(seed);
  Windowing windowing = dice.RandomWindowing();
  windowing.trigger = keyed_test::Repeat(windowing.trigger);
  if (seed % 6 == 0) windowing = {};
  const bool merges = windowing.merging != Windowing::Merging::kNone;
  EventSdk sdk{.shards = RandomShards(dice, windowing)};
  const Groups expected = GroupNaively(sdk.shards, merges);

  Run(ShardedPlan(windowing, /*is_bounded=*/mode == Mode::kBatch || dice.Below(2) == 0), mode, seed,
      sdk);

  CHECK(AddUp(sdk.panes, windowing, merges ? expected : Groups()) == expected);
}

TEST_CASE("batch fires at the end, micro-batch in turns, and streaming as the data comes") {
  const Mode mode = GENERATE(Mode::kBatch, Mode::kMicroBatch, Mode::kStreaming);
  CAPTURE(mode);
  Dice dice(1);
  EventSdk sdk{.shards = RandomShards(dice, {})};

  Run(ShardedPlan({}, /*is_bounded=*/true), mode, /*seed=*/3, sdk);

  CHECK(sdk.has_fired_before_the_end == (mode != Mode::kBatch));
  CHECK(sdk.have_stages_overlapped == (mode != Mode::kMicroBatch));
}

TEST_CASE("in batch mode a script's watermarks make nothing late") {
  const Events late = {{"k", 7, At(5), {keyed_test::Span(0, 10)}}};
  const Plan plan = ScriptedPlan(
      {{.kind = TestStreamEvent::Kind::kWatermark, .watermark = At(50)}, {.values = Encode(late)}},
      {});
  const Mode mode = GENERATE(Mode::kBatch, Mode::kStreaming);
  EventSdk sdk;

  Run(plan, mode, /*seed=*/1, sdk);

  CHECK(sdk.panes.size() == (mode == Mode::kBatch ? 1 : 0));
}

}  // namespace
}  // namespace joist::internal
