#include <string>
#include <vector>

#include "catch.h"
#include "keyed/grouping_rig.h"

namespace joist::internal::keyed_test {
namespace {

using Kind = Trigger::Kind;
using Merging = Windowing::Merging;
using OutputTime = Windowing::OutputTime;

constexpr auto kAccumulating = Windowing::Accumulation::kAccumulating;

// Elements of the key "k" whose values are their times, in fixed windows of 10.
std::vector<Element> Fixed(const std::vector<int64_t>& times) {
  std::vector<Element> elements;
  for (const int64_t time : times) {
    elements.push_back({"k", time, At(time), {Span(time / 10 * 10, time / 10 * 10 + 10)}});
  }
  return elements;
}

// The same, in sessions with a gap of 10.
std::vector<Element> Sessions(const std::vector<int64_t>& times) {
  std::vector<Element> elements = Fixed(times);
  for (Element& element : elements) element.windows = {Span(element.value, element.value + 10)};
  return elements;
}

TEST_CASE("a window fires once the watermark is strictly above its last instant") {
  GroupingRig rig({});
  rig.Send(Fixed({1, 2, 11}));
  rig.AdvanceWatermark(At(9));
  CHECK(rig.TakePanes().empty());
  rig.AdvanceWatermark(At(10));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2} @9 on_time 0/0 last"});

  rig.Send(Fixed({3, 4}));
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakePanes() == Panes{"k [10,20) {11} @19 on_time 0/0 last"});
  CHECK(rig.dropped_late() == 2);
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("early, on-time and late panes are numbered, and accumulate on request") {
  GroupingRig rig({.trigger = EndOfWindow(Count(2), Count(1)),
                   .accumulation = kAccumulating,
                   .allowed_lateness = Duration(20),
                   .emit_empty_final_pane = true});
  rig.Send(Fixed({1, 2}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2} @9 early 0/-1"});
  rig.AdvanceWatermark(At(15));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2} @9 on_time 1/0"});
  rig.Send(Fixed({3}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2,3} @9 late 2/1"});
  rig.AdvanceWatermark(At(30));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2,3} @9 late 3/2 last"});
}

TEST_CASE("empty panes are left out on request, and take no index") {
  GroupingRig rig({.trigger = EndOfWindow(Count(1), Count(1)),
                   .allowed_lateness = Duration(20),
                   .emit_empty_on_time_pane = false});
  rig.Send(Fixed({1}));
  rig.AdvanceWatermark(At(15));
  rig.Send(Fixed({2}));
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1} @9 early 0/-1", "k [0,10) {2} @9 late 1/0"});
}

TEST_CASE("late data that shares a bundle with the end of its window gets its own pane") {
  GroupingRig rig({.allowed_lateness = Duration(20)});
  rig.Send(Fixed({1}));
  rig.SetWatermark(At(15));
  rig.Send(Fixed({2}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1} @9 on_time 0/0", "k [0,10) {2} @9 late 1/1"});
}

TEST_CASE("the timestamp combiner sets a pane's time and holds the watermark there") {
  const auto [combiner, time] =
      GENERATE(table<OutputTime, int64_t>({{OutputTime::kEarliestInPane, 5},
                                           {OutputTime::kLatestInPane, 7},
                                           {OutputTime::kEndOfWindow, 9}}));
  GroupingRig rig({.output_time = combiner});
  rig.AdvanceWatermark(At(4));
  rig.Send(Fixed({7, 2, 5}));  // 2 is too late to hold anything.
  rig.SetWatermark(At(50));
  CHECK(rig.output_watermark() == At(time));
  rig.AdvanceWatermark(At(50));
  CHECK(rig.TakePanes() ==
        Panes{"k [0,10) {2,5,7} @" + std::to_string(time) + " on_time 0/0 last"});
  CHECK(rig.output_watermark() == At(50));
}

TEST_CASE("unfired late data holds the watermark at its window's expiry") {
  GroupingRig rig({.trigger = Repeat(Count(5)), .allowed_lateness = Duration(20)});
  rig.AdvanceWatermark(At(15));
  rig.Send(Fixed({2}));
  rig.SetWatermark(At(50));
  CHECK(rig.output_watermark() == At(29));
  rig.AdvanceWatermark(At(50));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {2} @9 late 0/0 last"});
}

TEST_CASE("composite triggers fire after the elements that the model says") {
  // The values 1 to 7 arrive one by one, just after the clock has reached their value.
  struct Case {
    Trigger trigger;
    std::string firings;
    int64_t dropped;
  };
  const Case test = GENERATE(values<Case>({
      {Nested(Kind::kAlways), "1234567", 0},
      {Never(), "", 0},
      {Count(3), "3", 4},
      {Repeat(Count(3)), "36", 0},
      {Nested(Kind::kAfterAny, {Count(5), Delay(2)}), "3", 5},
      {Nested(Kind::kAfterAll, {Count(5), Delay(2)}), "5", 2},
      {Nested(Kind::kAfterEach, {Count(1), Count(2), Count(3)}), "136", 1},
      {Repeat(Nested(Kind::kAfterEach, {Count(1), Count(2)})), "13467", 0},
      {Nested(Kind::kOrFinally, {Repeat(Count(2)), Count(5)}), "245", 2},
      {EndOfWindow(Nested(Kind::kAfterAny, {Count(3), Delay(100)})), "36", 0},
  }));
  GroupingRig rig(
      {.merging = GENERATE(Merging::kNone, Merging::kOverlapping), .trigger = test.trigger});
  std::string firings;
  for (int value = 1; value <= 7; ++value) {
    rig.AdvanceClock(At(value));
    const bool fired_by_clock = !rig.TakePanes().empty();
    rig.Send(Fixed({value}));
    if (fired_by_clock || !rig.TakePanes().empty()) firings += std::to_string(value);
  }
  CHECK(firings == test.firings);
  CHECK(rig.dropped_late() == test.dropped);
}

TEST_CASE("a processing-time trigger counts from a pane's first element, and aligns") {
  Trigger trigger = Delay(5);
  trigger.time_steps.push_back({.period = Duration(10), .offset = Duration(3)});
  GroupingRig rig({.trigger = Repeat(trigger)});
  rig.AdvanceClock(At(100));
  rig.Send(Fixed({1}));
  rig.AdvanceClock(At(112));
  rig.Send(Fixed({2}));
  CHECK(rig.TakePanes().empty());
  rig.AdvanceClock(At(113));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2} @9 early 0/-1"});
}

TEST_CASE("a synchronized trigger fires for each input, though the clock stands still") {
  GroupingRig rig({.trigger = Repeat(Nested(Kind::kAfterSynchronizedProcessingTime))});
  rig.Send(Fixed({1}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1} @9 early 0/-1"});
  rig.Send(Fixed({2}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {2} @9 early 1/-1"});
}

TEST_CASE("a synchronized trigger waits for the watermark that its input held back") {
  GroupingRig rig({.trigger = Repeat(Nested(Kind::kAfterSynchronizedProcessingTime))});
  const auto step = rig.Begin(Fixed({9}));
  CHECK_FALSE(step->NextInput().value().has_value());
  rig.Commit(*step);

  rig.AdvanceWatermark(At(10));

  CHECK(rig.TakePanes() == Panes{"k [0,10) {9} @9 on_time 0/0 last"});
}

TEST_CASE("a synchronized trigger that must wait for a count wakes its window only once") {
  const Trigger synchronized = Nested(Kind::kAfterSynchronizedProcessingTime);
  GroupingRig rig({.trigger = Repeat(Nested(Kind::kAfterAll, {synchronized, Count(2)}))});
  rig.Send(Fixed({1}));
  CHECK(rig.bundles() == 2);
  CHECK(rig.TakePanes().empty());
  rig.Send(Fixed({2}));
  CHECK(rig.TakePanes() == Panes{"k [0,10) {1,2} @9 early 0/-1"});
}

TEST_CASE("sessions merge where they overlap, and not where they touch") {
  GroupingRig rig({.merging = GENERATE(Merging::kOverlapping, Merging::kBySdk),
                   .output_time = OutputTime::kEarliestInPane});
  rig.Send(Sessions({1, 18, 28}));
  rig.Send(Sessions({9}));
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakePanes() ==
        Panes{"k [1,28) {1,9,18} @1 on_time 0/0 last", "k [28,38) {28} @28 on_time 0/0 last"});
  CHECK(rig.IsStoreEmpty());
}

TEST_CASE("a merge adds up counts, and one that moves the end into the future reopens") {
  GroupingRig rig({.merging = Merging::kOverlapping,
                   .trigger = EndOfWindow(Count(3), Count(1)),
                   .accumulation = kAccumulating,
                   .allowed_lateness = Duration(100)});
  rig.Send(Sessions({1, 15}));
  rig.Send(Sessions({8}));
  CHECK(rig.TakePanes() == Panes{"k [1,25) {1,8,15} @24 early 0/-1"});
  rig.AdvanceWatermark(At(26));
  CHECK(rig.TakePanes() == Panes{"k [1,25) {1,8,15} @24 on_time 1/0"});
  rig.Send(Sessions({20}));
  CHECK(rig.TakePanes().empty());
  rig.AdvanceWatermark(At(30));
  CHECK(rig.TakePanes() == Panes{"k [1,30) {1,8,15,20} @29 on_time 0/0"});
}

TEST_CASE("a closed session turns its own window away, but does not swallow its neighbours") {
  GroupingRig rig({.merging = Merging::kOverlapping, .trigger = Count(1)});
  for (const int64_t time : {1, 1, 2}) rig.Send(Sessions({time}));
  CHECK(rig.TakePanes() ==
        Panes{"k [1,11) {1} @10 early 0/-1 last", "k [2,12) {2} @11 early 0/-1 last"});
  CHECK(rig.dropped_late() == 1);
}

TEST_CASE("the SDK merges the windows of all keys in one call") {
  GroupingRig rig({.merging = Merging::kBySdk});
  int calls = 0;
  rig.sdk = [&](std::string_view request) {
    ++calls;
    return MergeOverlappingInSdk(request);
  };
  std::vector<Element> input;
  for (char key = 'a'; key <= 'z'; ++key) input.push_back({{key}, 1, At(1), {Span(1, 11)}});
  rig.Send(input);
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakePanes().size() == 26);
  CHECK(calls == 1);
}

TEST_CASE("a missing, cut, doubled or invented merge is an error that names the stage") {
  using Damage = std::string (*)(const std::string&);
  const Damage damage = GENERATE(values<Damage>({
      [](const std::string&) { return std::string(); },
      [](const std::string& reply) { return reply.substr(0, reply.size() - 1); },
      [](const std::string& reply) { return reply + reply; },
      [](const std::string& reply) { return reply.substr(0, reply.size() - 1) + '\x07'; },
  }));
  GroupingRig rig({.merging = Merging::kBySdk});
  rig.sdk = [&](std::string_view request) { return damage(MergeOverlappingInSdk(request)); };
  const absl::Status status = rig.Begin(Sessions({1, 2}))->NextInput().status();
  CHECK(absl::IsInvalidArgument(status));
  CHECK(status.ToString().find("'Tally'") != std::string::npos);
}

TEST_CASE("many panes leave in several chunks") {
  GroupingRig rig({});
  std::vector<Element> input;
  for (int key = 0; key < 30; ++key) {
    input.push_back({std::string(100'000, 'k') + std::to_string(key), 1, At(1), {Span(0, 10)}});
  }
  rig.Send(input);
  rig.AdvanceWatermark(At(10));
  CHECK(rig.TakePanes().size() == 30);
  CHECK(rig.chunks() == 3);
}

TEST_CASE("a window that reaches the end of time still fires") {
  GroupingRig rig({.allowed_lateness = Duration::max()});
  rig.Send({{"k", 1, At(1), {{At(0), Timestamp::Max()}}}, {"k", 2, At(2), {Span(0, 10)}}});
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.TakePanes().size() == 2);
  CHECK(rig.IsStoreEmpty());
}

}  // namespace
}  // namespace joist::internal::keyed_test
