#include <algorithm>
#include <chrono>

#include "catch.h"
#include "engines.h"
#include "joist/joist.h"

namespace joist {
namespace {

using std::chrono::seconds;
using test::HasText;
using Timing = PaneInfo::Timing;
using Entry = std::pair<std::string, int64_t>;
using Lines = std::vector<std::string>;

Timestamp At(int64_t second) { return Timestamp() + seconds(second); }

// "key [start, end) sum", in seconds.
std::string Describe(const Entry& entry, const ElementInfo& info) {
  return entry.first + " [" + std::to_string(info.window.start.millis() / 1000) + ", " +
         std::to_string(info.window.end.millis() / 1000) + ") " + std::to_string(entry.second);
}

// Each value is also its element's time, in seconds.
PCollection<Entry> Timed(const Pipeline& pipeline, const std::vector<Entry>& entries) {
  return pipeline | Create(entries) |
         WithTimestamps([](const Entry& entry) { return At(entry.second); });
}

PCollection<std::string> Sums(const PCollection<Entry>& entries) {
  return entries | CombinePerKey(Sum()) |
         Map([](const Entry& sum, const ElementInfo& info) { return Describe(sum, info); });
}

// An element occupies ten seconds, and windows merge even if they only touch.
struct Touching {
  static std::vector<IntervalWindow> Assign(const Entry& entry, Timestamp time) {
    if (entry.first == "nowhere") return {};
    return {{time, time + seconds(10)}};
  }

  static std::vector<WindowMerge> Merge(const std::vector<IntervalWindow>& sorted) {
    std::vector<WindowMerge> merges;
    for (const IntervalWindow& window : sorted) {
      if (merges.empty() || merges.back().merged.end < window.start) merges.push_back({window});
      merges.back().merged.end = std::max(merges.back().merged.end, window.end);
      merges.back().parts.push_back(window);
    }
    return merges;
  }
};

TEST_CASE("groupings work per window") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto entries = Timed(pipeline, {{"a", -3}, {"a", 1}, {"a", 11}, {"a", 14}, {"b", 27}});

  Sums(entries | WindowInto(FixedWindows{seconds(10), seconds(2)})) |
      AssertThat(
          HasElements(Lines{"a [-8, 2) -2", "a [2, 12) 11", "a [12, 22) 14", "b [22, 32) 27"}));
  Sums(entries | WindowInto(SlidingWindows{seconds(20), seconds(10)})) |
      AssertThat(HasElements(Lines{"a [-20, 0) -3", "a [-10, 10) -2", "a [0, 20) 26",
                                   "a [10, 30) 25", "b [10, 30) 27", "b [20, 40) 27"}));
  Sums(entries | WindowInto(SlidingWindows{seconds(2), seconds(10)})) |
      AssertThat(HasElements(Lines{"a [0, 2) 1", "a [10, 12) 11"}));
  Sums(entries | WindowInto(Sessions{seconds(10)})) |
      AssertThat(HasElements(Lines{"a [-3, 11) -2", "a [11, 24) 25", "b [27, 37) 27"}));
  Sums(entries | WindowInto(Sessions{seconds(10)}) | Reshuffle()) |
      AssertThat(HasElements(Lines{"a [-3, 11) -2", "a [11, 24) 25", "b [27, 37) 27"}));
  Sums(entries | Flatten(Timed(pipeline, {{"nowhere", 5}})) | WindowInto(Touching())) |
      AssertThat(HasElements(Lines{"a [-3, 24) 23", "b [27, 37) 27"}));

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a combiner is exact when a value returns to a slice of time that it has emitted") {
  const std::string optimizer = GENERATE("fusion", "full");
  const Pipeline pipeline({.optimizer = optimizer, .parallelism = 1});
  const auto two_laps = [](const Bytes& /*impulse*/, Emitter<Entry>& emit) {
    for (int64_t i = 0; i < 40; ++i) emit.At(At(i % 20), {"a key too long for a slot", 1});
  };
  Lines expected;
  for (int start = -1; start < 20; ++start) {
    const int count = start == -1 || start == 19 ? 2 : 4;
    expected.push_back("a key too long for a slot [" + std::to_string(start) + ", " +
                       std::to_string(start + 2) + ") " + std::to_string(count));
  }

  Sums(pipeline | Impulse() | ParDo(two_laps) |
       WindowInto(SlidingWindows{seconds(2), seconds(1)})) |
      AssertThat(HasElements(expected));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("an element in several windows becomes as many when it is windowed again") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto sliding =
      Timed(pipeline, {{"a", 12}}) | WindowInto(SlidingWindows{seconds(15), seconds(5)});
  Sums(sliding | WindowInto(FixedWindows{seconds(20)})) |
      AssertThat(HasElements(Lines{"a [0, 20) 36"}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("a value that is too late for its session is not saved by a neighbour in its bundle") {
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Entry> stream;
  stream.AdvanceWatermark(At(12)).Add({{At(0), {"a", 1}}, {At(8), {"a", 2}}});
  Sums(pipeline | stream | WindowInto(Sessions{seconds(10)})) |
      AssertThat(HasElements(Lines{"a [8, 18) 2"}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("values of a stream that share a key and a time are all on time or all late") {
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Entry> stream;
  stream.AdvanceWatermark(At(12)).Add({{At(8), {"a", 1}},
                                       {At(8), {"b", 2}},
                                       {At(8), {"a", 4}},
                                       {At(0), {"a", 8}},
                                       {At(0), {"a", 16}},
                                       {At(9), {"a", 32}}});
  Sums(pipeline | stream | WindowInto(Sessions{seconds(10)})) |
      AssertThat(HasElements(Lines{"a [8, 19) 37", "b [8, 18) 2"}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("sessions that were merged stay apart when they are combined under another key") {
  const std::string optimizer = GENERATE("fusion", "full");
  const Duration lateness = GENERATE(Duration(0), Duration(1000));
  const Pipeline pipeline({.optimizer = optimizer, .parallelism = 1});
  const auto sessions = Timed(pipeline, {{"a", 1}, {"b", 5}, {"c", 5}}) |
                        WindowInto(Sessions{seconds(10)}).WithAllowedLateness(lateness) |
                        Named("PerKey", CombinePerKey(Sum()));
  Sums(sessions | Map([](const Entry& sum) { return Entry("all", sum.second); })) |
      AssertThat(HasElements(Lines{"all [1, 11) 1", "all [5, 15) 10"}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("a pane's timestamp follows its output time") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto entries = Timed(pipeline, {{"a", 5}, {"a", 2}, {"a", 8}});
  const auto time_of = [](const Entry&, const ElementInfo& info) {
    return info.timestamp.millis();
  };
  for (const auto& [time, millis] : {std::pair{OutputTime::kEarliest, 2000},
                                     {OutputTime::kLatest, 8000},
                                     {OutputTime::kEndOfWindow, 9999}}) {
    entries | WindowInto(FixedWindows{seconds(10)}).WithOutputTime(time) | CombinePerKey(Sum()) |
        Map(time_of) | AssertThat(HasElements({millis}));
  }
  test::CheckSucceeds(pipeline);
}

TEST_CASE("a window has early, on-time and late panes, until it expires") {
  const bool accumulates = GENERATE(false, true);
  const Pipeline pipeline;
  TestStream<Entry> stream;
  stream.Add(At(1), {{"k", 1}}).AdvanceProcessingTime(seconds(61));
  stream.Add(At(2), {{"k", 2}}).AdvanceWatermark(At(11));
  stream.Add(At(3), {{"k", 4}}).AdvanceWatermark(At(31));
  stream.Add(At(4), {{"k", 8}}).Add(At(35), {{"k", 16}});
  const Trigger trigger = AfterWatermark()
                              .WithEarlyFirings(AfterProcessingTime(seconds(60)))
                              .WithLateFirings(AfterCount(1));
  const auto windows =
      WindowInto(FixedWindows{seconds(10)}).Triggering(trigger).WithAllowedLateness(seconds(20));

  const auto sums = Sums(pipeline | stream | (accumulates ? windows.Accumulating() : windows));

  const auto expect = [&](Timing timing, int sum) {
    sums | AssertThat(HasElements(Lines{"k [0, 10) " + std::to_string(sum)}))
               .InWindow({At(0), At(10)})
               .InPanes(timing);
  };
  expect(Timing::kEarly, 1);
  expect(Timing::kOnTime, accumulates ? 3 : 2);
  expect(Timing::kLate, accumulates ? 7 : 4);
  sums | AssertThat(HasElements(Lines{"k [30, 40) 16"})).InWindow({At(30), At(40)});
  test::CheckSucceeds(pipeline);
}

TEST_CASE("composed triggers reach the runner as they were written") {
  const auto [trigger, panes] = GENERATE(table<Trigger, std::vector<int64_t>>({
      {Repeatedly(AfterCount(2)), {3, 12, 16}},
      {AfterEach({AfterCount(1), AfterCount(3)}), {1, 14}},
      {AfterAll({AfterCount(1), AfterCount(3)}), {7}},
      {AfterAny({AfterCount(2), AfterCount(3)}), {3}},
      {Repeatedly(AfterCount(2)).OrFinally(AfterCount(3)), {3, 4}},
      {Always(), {1, 2, 4, 8, 16, 0}},  // The on-time pane is empty.
      {Never(), {31}},
  }));
  const Pipeline pipeline;
  TestStream<Entry> stream;
  for (const int64_t value : {1, 2, 4, 8, 16}) stream.Add(At(1), {{"k", value}});

  pipeline | stream | WindowInto(FixedWindows{seconds(10)}).Triggering(trigger) |
      CombinePerKey(Sum()) | Values() | AssertThat(HasElements(panes));

  test::CheckSucceeds(pipeline);
}

TEST_CASE("main input waits for its side window, even an empty one") {
  const Pipeline pipeline;
  TestStream<int64_t> rates;
  rates.Add(At(5), {100}).AdvanceWatermark(At(20)).Add(At(45), {300});
  const auto side = pipeline | rates | WindowInto(FixedWindows{seconds(20)});

  Timed(pipeline, {{"a", 1}, {"a", 12}, {"a", 25}, {"a", 41}}) |
      WindowInto(FixedWindows{seconds(10)}) |
      Map([](const Entry& entry, int64_t rate) { return entry.second + rate; },
          AsSingleton(side, 0)) |
      AssertThat(HasElements({101, 112, 25, 341}));

  test::CheckSucceeds(pipeline);
}

// Emits its position at that second, and pauses after each.
struct Ticks {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) { return {0, 25}; }
  static WatermarkPolicy Watermark() { return WatermarkPolicy::BoundedDisorder(seconds(2)); }

  static Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                              Emitter<Entry>& emit) {
    const int64_t second = tracker.restriction().begin;
    if (!tracker.TryClaim(second)) return Continuation::Stop();
    emit.At(At(second), {"k", 1});
    return Continuation::Resume();
  }
};

TEST_CASE("an unbounded source's watermark keeps its data from being late") {
  const Pipeline pipeline;
  Sums(pipeline | Impulse() | ParDo(Ticks()) | WindowInto(FixedWindows{seconds(10)})) |
      AssertThat(HasElements(Lines{"k [0, 10) 10", "k [10, 20) 10", "k [20, 30) 5"}))
          .InPanes(Timing::kOnTime);
  test::CheckSucceeds(pipeline);
}

TEST_CASE("an assertion on the final pane sees none of the earlier ones") {
  const Pipeline pipeline;
  TestStream<Entry> stream;
  stream.Add(At(1), {{"k", 1}}).AdvanceProcessingTime(seconds(61)).Add(At(2), {{"k", 2}});
  const Trigger trigger = AfterWatermark().WithEarlyFirings(AfterProcessingTime(seconds(60)));

  const auto sums =
      Sums(pipeline | stream | WindowInto(FixedWindows{seconds(10)}).Triggering(trigger));

  sums | AssertThat(HasElements(Lines{"k [0, 10) 1", "k [0, 10) 2"}));
  sums | AssertThat(HasElements(Lines{"k [0, 10) 2"})).InFinalPane();
  test::CheckSucceeds(pipeline);
}

TEST_CASE("windowing that cannot work is refused before it runs, with the fix") {
  const Pipeline pipeline;
  const auto entries = Timed(pipeline, {{"a", 1}});
  std::string fix;
  SECTION("an unbounded grouping that never fires") {
    pipeline | Impulse() | ParDo(Ticks()) | CombinePerKey(Sum());
    fix = "window";
  }
  SECTION("a Flatten of unlike windows") {
    entries | WindowInto(FixedWindows{seconds(1)}) |
        Flatten(entries | WindowInto(FixedWindows{seconds(2)}));
    fix = "Apply the same WindowInto";
  }
  SECTION("a Flatten of merged and unmerged sessions") {
    const auto sessions = entries | WindowInto(Sessions{seconds(1)});
    sessions | CombinePerKey(Sum()) | Flatten(sessions);
    fix = "Apply the same WindowInto";
  }
  SECTION("an empty window") {
    entries | WindowInto(FixedWindows{seconds(0)});
    fix = "must be positive";
  }
  SECTION("a windowed side input of the global window") {
    entries | Map([](const Entry&, const Entry& side) { return side.second; },
                  AsSingleton(entries | WindowInto(FixedWindows{seconds(1)})));
    fix = "Apply WindowInto to the main input";
  }

  const PipelineResult result = pipeline.Run();

  CHECK(result.job_id.empty());
  CHECK_THAT(result.error, HasText(fix) && HasText("windows_test.cc:"));
}

TEST_CASE("At gives its timestamp to one output, and the others keep the input's") {
  constexpr int64_t kCount = 3000;  // Enough for several batches.
  const auto emit_numbers = [](int64_t /*start*/, Emitter<int64_t>& emit) {
    for (int64_t i = 0; i < kCount; ++i) {
      i % 5 < 2 ? emit(i) : emit.At(Timestamp::FromMillis(i % 4), i);
    }
  };
  std::vector<std::pair<int64_t, int64_t>> expected;
  expected.reserve(kCount);
  for (int64_t i = 0; i < kCount; ++i) expected.emplace_back(i, i % 5 < 2 ? 1 : i % 4);
  const auto start = [](const Bytes& /*impulse*/, Emitter<int64_t>& emit) {
    emit.At(Timestamp::FromMillis(1), 0);
  };
  const auto with_time = [](int64_t i, const ElementInfo& info) {
    return std::pair(i, info.timestamp.millis());
  };
  Pipeline pipeline(test::OnEachEngine());

  pipeline | Impulse() | ParDo(start) | ParDo(emit_numbers) | Map(with_time) |
      AssertThat(HasElements(expected));

  test::CheckSucceeds(pipeline);
}

}  // namespace
}  // namespace joist
