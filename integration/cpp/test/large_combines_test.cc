// Combines whose keys outgrow the harness's tables in mid-bundle, against a naive computation.

#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "catch.h"
#include "joist/harness/precombine.h"
#include "joist/joist.h"
#include "random_program.h"
#include "windowed_program.h"

namespace joist::test {
namespace {

using Windows = WindowedStep::Windows;

constexpr int64_t kKeys = 3'000;
constexpr int64_t kEvents = 4 * kKeys;
constexpr size_t kKeyBytes = 20'000;
static_assert(kKeys * kKeyBytes > internal::kMaxPrecombinedBytes);

// Time runs backward, so that each new slice of it comes before the others.
std::pair<Timestamp, Row> EventAt(int64_t index) {
  return {Timestamp::FromMillis((kEvents - index) / 200), {index % kKeys, Mix(index, 1) % 1000}};
}

struct EmitEvents {
  static void Process(int64_t count, Emitter<std::pair<std::string, int64_t>>& emit) {
    for (int64_t i = 0; i < count; ++i) {
      const auto [time, row] = EventAt(i);
      emit.At(time, {std::to_string(row.first) + std::string(kKeyBytes, ' '), row.second});
    }
  }
};

// Its accumulator lives on the heap.
struct SumAtTheEnd {
  using Values = std::vector<int64_t>;

  static Values CreateAccumulator() { return {}; }
  static void AddInput(Values& values, int64_t value) { values.push_back(value); }
  static void MergeAccumulators(Values& values, const Values& other) {
    values.insert(values.end(), other.begin(), other.end());
  }
  static int64_t ExtractOutput(const Values& values) {
    return std::accumulate(values.begin(), values.end(), int64_t{0});
  }
};

struct AddToChecksum {
  void Process(const std::pair<std::string, int64_t>& sum, const ElementInfo& info) const {
    static const Counter checksum("test", "checksum");
    checksum.Add(step.Finish({std::stoll(sum.first), sum.second}, info.window).second | 1);
  }
  WindowedStep step;
};

TEST_CASE("a combine is exact when its tables are emitted before the bundle ends") {
  const WindowedStep step{
      .windows = GENERATE(Windows::kFixed, Windows::kSliding, Windows::kSessions),
      .size = Duration(30),
      .period = Duration(20),
      .work = WindowedStep::Work::kSum,
      .functions = {.salt = 1, .keys = 3}};
  CAPTURE(step.windows);
  const Pipeline pipeline({.parallelism = 2});
  auto rows = pipeline | Create({kEvents}) | ParDo(EmitEvents());
  if (step.windows == Windows::kFixed) rows = rows | WindowInto(FixedWindows{step.size});
  if (step.windows == Windows::kSessions) rows = rows | WindowInto(Sessions{step.size});
  if (step.windows == Windows::kSliding) {
    rows = rows | WindowInto(SlidingWindows{step.size, step.period});
  }
  rows | CombinePerKey(SumAtTheEnd()) | ParDo(AddToChecksum{step});

  const PipelineResult result = pipeline.Run();

  TimedRows events;
  for (int64_t i = 0; i < kEvents; ++i) events.push_back(EventAt(i));
  int64_t expected = 0;
  for (const auto& [time, row] : Interpret(step, events)) expected += row.second | 1;
  CAPTURE(result.error);
  REQUIRE(result.state == PipelineResult::State::kDone);
  CHECK(result.metrics.CounterTotal("test", "checksum") == expected);
}

}  // namespace
}  // namespace joist::test
