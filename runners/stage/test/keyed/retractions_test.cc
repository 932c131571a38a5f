// A retracting grouping: by example, against an accumulating one, and in chains against the batch
// answer.
#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>

#include "catch.h"
#include "joist/model/format.h"
#include "joist/model/wire.h"
#include "keyed/dice.h"
#include "keyed/grouping_rig.h"

namespace joist::internal::keyed_test {
namespace {

using test::HasText;
using Merging = Windowing::Merging;
using Values = std::vector<int64_t>;
using Groups = std::map<std::pair<std::string, IntervalWindow>, Values>;

struct Pane {
  std::string key;
  IntervalWindow window;
  Values values;
  Timestamp time;
  PaneInfo info;
  bool is_retraction = false;
};

Pane ReadPane(ByteReader& in) {
  Pane pane = {.time = GetTimestamp(in)};
  if (in.GetBigEndian<uint32_t>() != 1) in.Fail();
  pane.window = GetIntervalWindow(in);
  pane.info = GetPane(in);
  pane.key = in.GetBytes();
  std::set<bool> marks;
  ReadIterable(in, [&] {
    pane.values.push_back(static_cast<int64_t>(in.GetVarint()));
    marks.insert(GetBool(in));
  });
  if (!in.ok() || marks.size() != 1) FAIL("a pane is malformed, empty or half retracted");
  pane.is_retraction = *marks.begin();
  return pane;
}

Values Sorted(Values values) {
  std::sort(values.begin(), values.end());
  return values;
}

Windowing Retracting(Windowing windowing) {
  windowing.accumulation = Windowing::Accumulation::kRetracting;
  windowing.output_time = Windowing::OutputTime::kEndOfWindow;
  return windowing;
}

// Fails the test unless each retraction is a copy of a standing pane, and no pane is emitted while
// one that it replaces still stands.
class RetractingRig : public KeyedRig {
 public:
  explicit RetractingRig(Windowing windowing)
      : KeyedRig(KeyedStage(Stage::Kind::kGrouping, Retracting(std::move(windowing)))) {}

  std::vector<Pane> TakePanes() { return std::exchange(committed_, {}); }

  // As in "-[0,10){1} +[0,10){1,2}".
  std::string TakeText() {
    return absl::StrJoin(TakePanes(), " ", [](std::string* out, const Pane& pane) {
      *out += Format("{}[{},{}){{{}}}", pane.is_retraction ? '-' : '+', pane.window.start.millis(),
                     pane.window.end.millis(), absl::StrJoin(Sorted(pane.values), ","));
    });
  }

  Groups Standing() const {
    Groups groups;
    for (const Pane& pane : standing_) groups[{pane.key, pane.window}] = Sorted(pane.values);
    return groups;
  }

 private:
  void Attempt(KeyedStep& step) override {
    attempted_.clear();
    while (const std::optional<InputChunk> chunk = Checked(step.NextInput())) {
      int64_t count = 0;
      for (ByteReader in(chunk->bytes); !in.done(); ++count) attempted_.push_back(ReadPane(in));
      if (count != chunk->count) FAIL("a chunk has the wrong count");
    }
  }

  void OnCommitted() override {
    for (const Pane& pane : attempted_) {
      pane.is_retraction ? Withdraw(pane) : Stand(pane);
      committed_.push_back(pane);
    }
  }

  void Withdraw(const Pane& retraction) {
    const auto contents = [](const Pane& p) {
      return std::tie(p.key, p.window, p.values, p.time, p.info);
    };
    const auto is_copied = [&](const Pane& pane) { return contents(pane) == contents(retraction); };
    if (std::erase_if(standing_, is_copied) != 1) FAIL("a retraction is no copy of a pane");
    if (retraction.info.is_last) FAIL("a last pane was retracted");
  }

  void Stand(const Pane& pane) {
    const bool merges = stage().windowing.merging != Merging::kNone;
    for (const Pane& old : standing_) {
      const bool is_replaced =
          merges ? old.window.Overlaps(pane.window) : old.window == pane.window;
      // A session that has expired is final, and data that comes later starts another.
      const bool is_final =
          old.window.end + stage().windowing.allowed_lateness <= input_watermark() &&
          old.window.end < pane.window.end;
      if (old.key == pane.key && is_replaced && !is_final) FAIL("a pane came before a retraction");
    }
    standing_.push_back(pane);
  }

  std::vector<Pane> attempted_;
  std::vector<Pane> committed_;
  std::vector<Pane> standing_;
};

// In a session with a gap of 10, unless the grouping does not merge.
Element Add(int64_t value, int64_t time = 0) {
  return {"k", value, At(time), {Span(time, time + 10)}};
}

Element Retract(int64_t value, int64_t time = 0) {
  Element element = Add(value, time);
  element.is_retraction = true;
  return element;
}

Windowing Eager(Merging merging) {
  return {.merging = merging, .trigger = Repeat(Count(1)), .emit_empty_on_time_pane = false};
}

TEST_CASE("a merged session first retracts each pane that it replaces, in that pane's window") {
  RetractingRig rig(Eager(Merging::kOverlapping));
  rig.Send({Add(5, 0), Add(7, 15), Add(10, 30)});
  CHECK(rig.TakeText() == "+[0,10){5} +[15,25){7} +[30,40){10}");
  rig.Send({Add(8, 22)});
  CHECK(rig.TakeText() == "-[15,25){7} -[30,40){10} +[15,40){7,8,10}");
  rig.Send({Add(9, 7)});
  CHECK(rig.TakeText() == "-[0,10){5} -[15,40){7,8,10} +[0,40){5,7,8,9,10}");
}

TEST_CASE("a retraction splits, shrinks and removes a session") {
  RetractingRig rig(Eager(Merging::kOverlapping));
  rig.Send({Add(1, 0), Add(2, 8), Add(3, 16), Add(4, 20)});
  CHECK(rig.TakeText() == "+[0,30){1,2,3,4}");
  rig.Send({Retract(2, 8)});
  CHECK(rig.TakeText() == "-[0,30){1,2,3,4} +[0,10){1} +[16,30){3,4}");
  rig.Send({Retract(4, 20)});
  CHECK(rig.TakeText() == "-[16,30){3,4} +[16,26){3}");
  rig.Send({Retract(1, 0)});
  CHECK(rig.TakeText() == "-[0,10){1}");
}

TEST_CASE("a retraction that overtakes its value cancels it, and bridges no sessions") {
  RetractingRig rig(Eager(Merging::kOverlapping));
  rig.Send({Add(1, 0), Retract(2, 8), Add(3, 16)});
  CHECK(rig.TakeText() == "+[0,10){1} +[16,26){3}");
  rig.Send({Add(2, 8)});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakeText().empty());
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("a retraction takes back one of several equal values, and the last leaves no pane") {
  RetractingRig rig(Eager(Merging::kNone));
  rig.Send({Add(4), Add(4)});
  rig.Send({Retract(4)});
  rig.Send({Retract(4)});
  CHECK(rig.TakeText() == "+[0,10){4,4} -[0,10){4,4} +[0,10){4} -[0,10){4}");
}

TEST_CASE("a trigger that has finished starts again, so that no retraction is turned away") {
  RetractingRig rig({.trigger = Count(2)});
  rig.Send({Add(1), Add(2)});
  rig.Send({Retract(1)});
  CHECK(rig.TakeText() == "+[0,10){1,2}");
  rig.Send({Add(3)});
  CHECK(rig.TakeText() == "-[0,10){1,2} +[0,10){2,3}");
  CHECK(rig.dropped_late() == 0);
}

TEST_CASE("a pane that awaits its retraction holds the watermark at its own expiry") {
  RetractingRig rig({.merging = Merging::kOverlapping, .allowed_lateness = Duration(5)});
  rig.Send({Add(1, 0)});
  rig.AdvanceWatermark(At(12));
  rig.Send({Add(2, 9), Add(3, 18), Add(4, 27)});
  rig.AdvanceWatermark(At(30));
  CHECK(rig.TakeText() == "+[0,10){1}");
  CHECK(rig.output_watermark() == At(14));
  rig.AdvanceWatermark(At(40));
  CHECK(rig.TakeText() == "-[0,10){1} +[0,37){1,2,3,4}");
  CHECK(rig.output_watermark() == At(40));
}

TEST_CASE("a retraction whose value never comes fails the job") {
  RetractingRig rig(Eager(Merging::kNone));
  rig.Send({Add(1), Retract(2)});
  rig.SetWatermark(At(10));
  CHECK_THAT(rig.Begin({})->NextInput().status().ToString(),
             HasText("'Tally' got a retraction that matches no value"));
}

TEST_CASE("a retracting grouping refuses a session of no length") {
  RetractingRig rig(Eager(Merging::kOverlapping));
  CHECK_THAT(rig.Begin({{"k", 1, At(3), {Span(3, 3)}}})->NextInput().status().ToString(),
             HasText("a gap above zero"));
}

Windowing RandomRetracting(Dice& dice) {
  Windowing windowing = Retracting(dice.RandomWindowing());
  windowing.merging = dice.Below(2) == 0 ? Merging::kNone : Merging::kOverlapping;
  return windowing;
}

// A pane's timing follows the output watermark, which a retracting grouping holds for longer.
Panes WithoutTiming(Panes panes) {
  for (std::string& pane : panes) {
    const bool is_last = pane.ends_with("last");
    const size_t timing = pane.find(' ', pane.find('@'));
    const size_t index = pane.find(' ', timing + 1);
    pane = pane.substr(0, timing) + pane.substr(index, pane.find('/') - index);
    if (is_last) pane += " last";
  }
  std::sort(panes.begin(), panes.end());
  return panes;
}

TEST_CASE(
    "but for its retractions, a retracting grouping yields the panes of an accumulating one") {
  const int seed = GENERATE(range(0, 200));
  CAPTURE(seed);
  Dice dice(seed);
  Windowing windowing = RandomRetracting(dice);
  windowing.emit_empty_on_time_pane = false;
  RetractingRig rig(windowing);
  rig.should_discard = [&] { return dice.Below(5) == 0; };
  windowing.accumulation = Windowing::Accumulation::kAccumulating;
  windowing.trigger = Repeat(windowing.trigger);
  GroupingRig model(windowing);

  int64_t watermark = 100;
  int64_t now = 0;
  for (int bundle = 0; bundle <= 30; ++bundle) {
    if (dice.Below(3) == 0) watermark += dice.Below(12);
    if (bundle == 30) watermark = Timestamp::Max().millis();
    now += dice.Below(4);
    std::vector<Element> input(bundle == 30 ? 0 : dice.Below(6));
    for (Element& element : input) element = dice.RandomElement(windowing, watermark);
    for (KeyedRig* grouping : std::initializer_list<KeyedRig*>{&rig, &model}) {
      grouping->SetWatermark(At(watermark));
      grouping->SetClock(At(now));
      grouping->Send(input);
    }
    Panes added;
    for (const Pane& pane : rig.TakePanes()) {
      if (pane.is_retraction) continue;
      added.push_back(DescribePane(pane.key, pane.window, pane.values, pane.time, pane.info));
    }
    REQUIRE(WithoutTiming(added) == WithoutTiming(model.TakePanes()));
  }
  CHECK(rig.dropped_late() == model.dropped_late());
  CHECK(rig.IsStoreEmpty());
}

// The naive model: groups what is left of all the changes, at once.
Groups GroupInBatch(const std::vector<Element>& changes, Merging merging) {
  std::map<std::tuple<std::string, IntervalWindow, int64_t>, int> counts;
  for (const Element& change : changes) {
    for (const IntervalWindow& window : change.windows) {
      counts[{change.key, window, change.value}] += change.is_retraction ? -1 : 1;
    }
  }
  std::vector<Pane> panes;
  for (const auto& [entry, count] : counts) {
    if (count <= 0) continue;
    const auto& [key, window, value] = entry;
    const bool joins = !panes.empty() && panes.back().key == key &&
                       (merging == Merging::kNone ? panes.back().window == window
                                                  : panes.back().window.Overlaps(window));
    if (!joins) panes.push_back({key, window});
    panes.back().window.end = std::max(panes.back().window.end, window.end);
    panes.back().values.insert(panes.back().values.end(), count, value);
  }
  Groups groups;
  for (const Pane& pane : panes) groups[{pane.key, pane.window}] = Sorted(pane.values);
  return groups;
}

// A grouping in a chain, with the changes that are on their way to it.
struct Link {
  explicit Link(const Windowing& windowing) : rig(windowing), merging(windowing.merging) {}

  // What the user's functions and a WindowInto make of a pane before this grouping.
  Element Regroup(const IntervalWindow& window, const Values& values, bool is_retraction) const {
    const int64_t time = window.MaxTimestamp().millis();
    const int64_t start = time / 10 * 10;
    return {.key = values.size() % 3 == 0 ? "x" : "y",
            .value = *std::max_element(values.begin(), values.end()) % 4,
            .time = At(time),
            .windows = merging == Merging::kNone
                           ? std::vector{Span(start, start + 10), Span(start, start + 20)}
                           : std::vector{Span(time, time + 6)},
            .is_retraction = is_retraction};
  }

  // Runs a bundle of some of the changes in flight, in any order. As in a kernel, those hold the
  // input watermark.
  void Run(Dice& dice, Timestamp upstream, Timestamp now) {
    for (const Element& change : in_flight) upstream = std::min(upstream, change.time);
    watermark = std::max(watermark, upstream);
    std::vector<Element> input;
    while (!in_flight.empty() && dice.Below(6) != 0) {
      std::swap(in_flight.back(), in_flight[dice.Below(static_cast<int>(in_flight.size()))]);
      input.push_back(in_flight.back());
      received.push_back(in_flight.back());
      in_flight.pop_back();
    }
    rig.SetWatermark(watermark);
    rig.SetClock(now);
    rig.Send(input);
  }

  RetractingRig rig;
  Merging merging;
  Timestamp watermark = Timestamp::Min();
  std::vector<Element> in_flight;
  std::vector<Element> received;
};

void RunChain(std::deque<Link>& chain, Dice& dice, Timestamp watermark, Timestamp now) {
  for (size_t i = 0; i < chain.size(); ++i) {
    Link& link = chain[i];
    link.Run(dice, i == 0 ? watermark : chain[i - 1].rig.output_watermark(), now);
    if (link.rig.stage().windowing.trigger.kind == Trigger::Kind::kAlways) {
      REQUIRE(link.rig.Standing() == GroupInBatch(link.received, link.merging));
    }
    for (const Pane& pane : link.rig.TakePanes()) {
      if (i + 1 == chain.size()) continue;
      Link& next = chain[i + 1];
      next.in_flight.push_back(next.Regroup(pane.window, pane.values, pane.is_retraction));
    }
  }
}

TEST_CASE("retractions net out to the batch answer through three groupings, in any order") {
  const int seed = GENERATE(range(0, 300));
  CAPTURE(seed);
  Dice dice(seed);
  std::deque<Link> chain;
  for (Duration lateness(0); chain.size() < 3;) {
    Windowing windowing = RandomRetracting(dice);
    if (dice.Below(4) == 0) windowing.trigger = Nested(Trigger::Kind::kAlways);
    // As the planner has it.
    windowing.allowed_lateness = lateness = std::max(lateness, windowing.allowed_lateness);
    chain.emplace_back(windowing).rig.should_discard = [&] { return dice.Below(6) == 0; };
  }

  const Windowing& first = chain.front().rig.stage().windowing;
  std::vector<Element> events;
  int64_t watermark = 100;
  for (int64_t now = 0; now < 80; now += 1 + dice.Below(3)) {
    if (dice.Below(2) == 0) watermark += dice.Below(12);
    for (int count = dice.Below(4); count > 0; --count) {
      // At worst, as late as is allowed.
      events.push_back(dice.RandomElement(first, watermark + 20 - first.allowed_lateness.count()));
      chain.front().in_flight.push_back(events.back());
    }
    RunChain(chain, dice, At(watermark), At(now));
  }
  for (int round = 0; chain.back().rig.output_watermark() != Timestamp::Max(); ++round) {
    REQUIRE(round < 1000);
    RunChain(chain, dice, Timestamp::Max(), At(100));
  }

  Groups expected;
  for (Link& link : chain) {
    for (const auto& [scope, values] : expected) {
      events.push_back(link.Regroup(scope.second, values, false));
    }
    expected = GroupInBatch(std::exchange(events, {}), link.merging);
    CHECK(link.rig.Standing() == expected);
    CHECK(link.rig.dropped_late() == 0);
    CHECK(link.rig.IsStoreEmpty());
  }
}

}  // namespace
}  // namespace joist::internal::keyed_test
