#include "joist/harness/batch.h"

#include <algorithm>
#include <random>
#include <tuple>
#include <vector>

#include "catch.h"

namespace joist::internal {
namespace {

// An element's index, timestamp, window and pane index.
using Seen = std::tuple<size_t, Timestamp, IntervalWindow, int64_t>;

Timestamp At(int64_t millis) { return Timestamp::FromMillis(millis); }

// Tries every start that could hold `time`.
std::vector<IntervalWindow> WindowsAt(const WindowRule& rule, Timestamp time) {
  if (rule.is_of_sessions()) return {{time, time + rule.size}};
  std::vector<IntervalWindow> windows;
  for (Timestamp start = time; start + rule.size > time; start = start - Duration(1)) {
    if ((start - rule.offset).millis() % rule.period.count() == 0) {
      windows.push_back({start, start + rule.size});
    }
  }
  return windows;
}

// Neighbours often share some of their info. Now and then elements are taken back.
std::vector<ElementInfo> FillRandomly(TypedBatch<int>& batch, std::mt19937& random) {
  std::vector<ElementInfo> infos;
  ElementInfo info{.timestamp = At(0)};
  batch.Reserve(60);
  for (int i = 0; i < 60; ++i) {
    if (random() % 2 == 0) info.timestamp = At(static_cast<int>(random() % 40) - 20);
    if (random() % 5 == 0) info.window = {At(0), At(1 + static_cast<int>(random() % 2))};
    if (random() % 9 == 0) ++info.pane.index;
    if (random() % 20 == 0) {
      infos.resize(infos.size() / 2);
      batch.Truncate(infos.size());
    }
    batch.SetInfo(info);
    batch.Add(i, {});
    infos.push_back(info);
  }
  return infos;
}

std::vector<Seen> Visit(const Batch& batch) {
  std::vector<Seen> seen;
  batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      seen.emplace_back(i, info.timestamp, info.window, info.pane.index);
    }
  });
  std::ranges::sort(seen);
  return seen;
}

TEST_CASE("a batch gives each element the info that it was added with, also after Clear") {
  std::mt19937 random(GENERATE(range(0, 50)));
  TypedBatch<int> batch;
  for (int round = 0; round < 2; ++round) {
    std::vector<Seen> expected;
    for (const ElementInfo& info : FillRandomly(batch, random)) {
      expected.emplace_back(expected.size(), info.timestamp, info.window, info.pane.index);
    }
    REQUIRE((Visit(batch) == expected));
    batch.Clear();
  }
}

TEST_CASE("under a rule, elements are in the windows that a search finds") {
  std::mt19937 random(GENERATE(range(0, 200)));
  const Duration period(random() % 6);
  const WindowRule rule{.size = period + Duration(random() % 12 + (period.count() == 0 ? 1 : 0)),
                        .period = period,
                        .offset = period / 2};
  TypedBatch<int> input;
  const std::vector<ElementInfo> infos = FillRandomly(input, random);
  const size_t first = random() % infos.size();
  TypedBatch<int> batch;
  batch.Fill(infos.size() - first, [](size_t /*index*/, const auto& put) { put(0, {}); });
  batch.Follow(input, first, &rule);

  std::vector<Seen> expected;
  for (size_t i = 0; i < batch.size(); ++i) {
    const ElementInfo& info = infos[first + i];
    for (const IntervalWindow& window : WindowsAt(rule, info.timestamp)) {
      expected.emplace_back(i, info.timestamp, window, info.pane.index);
    }
  }
  std::ranges::sort(expected);
  REQUIRE((Visit(batch) == expected));
  REQUIRE(batch.WindowedSize() == expected.size());

  if (rule.is_of_sessions()) return;
  size_t next = 0;
  for (BatchCursor run = batch.cursor(); run.NextSlice();) {
    REQUIRE(run.begin() == next);
    for (; next < run.end(); ++next) {
      const Timestamp own = infos[first + next].timestamp;
      REQUIRE(own <= run.info().timestamp);
      REQUIRE((WindowsAt(rule, own) == WindowsAt(rule, run.info().timestamp)));
    }
  }
  REQUIRE(next == batch.size());
}

}  // namespace
}  // namespace joist::internal
