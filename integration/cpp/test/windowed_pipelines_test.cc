// Random windowed pipelines in each mode, with failures, against the naive batch answer.

#include <atomic>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "catch.h"
#include "joist/joist.h"
#include "windowed_program.h"

namespace joist::test {
namespace {

using Table = PCollection<Row>;
using Numbers = Iterable<int64_t>;
using Work = WindowedStep::Work;

std::atomic<int> failures_left = 0;  // The embedded harness runs in this process.

struct FinishRow {
  Row operator()(const Row& row, const ElementInfo& info) const {
    if (Mix(row.second, 0) % 16 == 0 && failures_left-- > 0) throw std::runtime_error("injected");
    return step.Finish(row, info.window);
  }
  WindowedStep step;
};

struct SummarizeWindow {
  Row operator()(const std::pair<int64_t, Numbers>& group) const {
    return {group.first, functions.Summarize(group.second)};
  }
  Functions functions;
};

struct IsOnSide {
  bool operator()(const Row& row) const { return functions.Filter(row) == is_left; }
  Functions functions;
  bool is_left = false;
};

struct MixSides {
  using Side = std::optional<int64_t>;
  Row operator()(const std::pair<int64_t, std::pair<Side, Side>>& joined) const {
    return {joined.first, MixJoined(joined.second.first, joined.second.second)};
  }
};

struct MixWithWindow {
  Row operator()(const Row& row, const Numbers& side) const {
    return {row.first, Mix(row.second, functions.Summarize(side))};
  }
  Functions functions;
};

struct SumInState {
  void Process(const Row& row, Emitter<Row>& /*emit*/) { sum.Add(row.second); }
  void OnWindowExpiration(const int64_t& key, Emitter<Row>& emit) { emit({key, sum.Read()}); }

  CombiningState<int64_t, Sum> sum{"sum"};
};

// Any will do, since a retracting grouping starts a finished one again.
Trigger TriggerOf(const WindowedStep& step) {
  const AfterProcessingTime delay(Duration(5));
  const std::vector<Trigger> triggers = {
      Trigger(),
      Always(),
      Never(),
      AfterCount(2),
      Repeatedly(AfterAny({AfterCount(3), delay})),
      AfterWatermark().WithEarlyFirings(delay).WithLateFirings(AfterCount(2))};
  return triggers[step.trigger % triggers.size()];
}

// `Collection` is a Table, or one that retracts.
template <typename Collection>
struct ApplyWindowedStep {
  static constexpr bool kRetracts = !std::is_same_v<Collection, Table>;

  Collection Expand(const Collection& input) const {
    const auto same = [](const Row& row) { return row; };  // Windows pass a Map unresolved.
    return DoWork(Window(input) | Map(same)) | Map(FinishRow{step});
  }

  Collection Window(const Collection& input) const {
    const auto into = [&](const auto& windows) {
      const Trigger trigger = kRetracts ? TriggerOf(step) : Trigger();
      return input | WindowInto(windows).Triggering(trigger).WithAllowedLateness(lateness);
    };
    if (step.windows == WindowedStep::Windows::kSessions) return into(Sessions{step.size});
    if (step.windows == WindowedStep::Windows::kFixed)
      return into(FixedWindows{step.size, step.offset});
    return into(SlidingWindows{step.size, step.period, step.offset});
  }

  Collection DoWork(const Collection& rows) const {
    const Functions& functions = step.functions;
    if constexpr (!kRetracts) {
      if (step.work == Work::kStatefulSum) return rows | ParDo(SumInState());
      if (step.work == Work::kSideInput) {
        return rows | Map(MixWithWindow{functions}, AsIterable(rows | Values()));
      }
    }
    if (step.work == Work::kGroup) return rows | GroupByKey() | Map(SummarizeWindow{functions});
    if (step.work == Work::kSum) return rows | CombinePerKey(Sum());
    const Collection rights = rows | Named("Right", Filter(IsOnSide{functions, false}));
    return rows | Filter(IsOnSide{functions, true}) | FullOuterJoin(rights) | Map(MixSides());
  }

  WindowedStep step;
  Duration lateness;
};

template <typename Collection>
Collection ApplySteps(const WindowedProgram& program, Collection rows) {
  for (size_t i = 0; i < program.steps.size(); ++i) {
    // Later steps must make do with the lateness that the planner passes on.
    const Duration lateness = i == 0 ? program.lateness : Duration(0);
    rows = rows | Named("Step" + std::to_string(i),
                        ApplyWindowedStep<Collection>{program.steps[i], lateness});
  }
  return rows;
}

Table Read(const WindowedProgram& program, bool is_bounded, const Pipeline& pipeline) {
  if (is_bounded) {
    return pipeline | Create(EventsOf(program)) |
           WithTimestamps([](const std::pair<Timestamp, Row>& event) { return event.first; }) |
           Values();
  }
  TestStream<Row> stream;
  for (const Arrivals& arrivals : program.script) {
    stream.Add(arrivals.events).AdvanceWatermark(arrivals.watermark);
    stream.AdvanceProcessingTime(arrivals.processing_time);
  }
  return pipeline | stream;
}

// Odd, so that every row counts.
int64_t Checksum(Timestamp time, const Row& row) {
  return Mix(time.millis(), Mix(row.first, row.second)) | 1;
}

struct AddToChecksum {
  void Process(const Change<Row>& change, const ElementInfo& info) const {
    static const Counter checksum("test", "checksum");
    static const Counter retractions("test", "retractions");
    checksum.Add(Checksum(info.timestamp, change.value) * (change.is_retraction ? -1 : 1));
    if (change.is_retraction) retractions.Add(1);
  }
};

// Returns how many retractions came out.
int64_t CheckAgainstBatch(int seed, const std::string& mode, bool retracts) {
  const WindowedProgram program = RandomWindowedProgram(seed, retracts);
  PipelineOptions options{.mode = mode, .parallelism = 2};
  if (seed % 7 < 2) options.optimizer = "fusion";  // Which sends no packs or compact chunks.
  if (seed % 3 == 0) options = {.engine = "direct", .mode = mode, .direct_seed = seed};
  const Pipeline pipeline(options);
  const Table events = Read(program, /*is_bounded=*/seed % 4 == 0, pipeline);
  const auto output = retracts ? ApplySteps(program, events | WithRetractions())
                               : ApplySteps(program, events) | WithRetractions();
  output | ToChanges() | ParDo(AddToChecksum());
  failures_left = seed % 5 == 0 ? 2 : 0;

  const PipelineResult result = pipeline.Run();

  TimedRows rows = EventsOf(program);
  for (const WindowedStep& step : program.steps) rows = Interpret(step, rows);
  int64_t expected = 0;
  for (const auto& [time, row] : rows) expected += Checksum(time, row);
  CAPTURE(seed, mode, result.error);
  REQUIRE(result.state == PipelineResult::State::kDone);
  CHECK(result.metrics.CounterTotal("test", "checksum") == expected);
  return result.metrics.CounterTotal("test", "retractions");
}

TEST_CASE("windowed pipelines agree with the batch answer in every mode, and retractions net out") {
  const bool retracts = GENERATE(false, true);
  const std::string mode = GENERATE("batch", "micro-batch", "streaming");
  CAPTURE(retracts, mode);
  const int seeds = std::getenv("JOIST_FULL_TESTS") == nullptr ? 20 : 100;

  int64_t retractions = 0;
  for (int seed = 0; seed < seeds; ++seed) retractions += CheckAgainstBatch(seed, mode, retracts);

  CHECK((retractions > 0) == (retracts && mode != "batch"));
}

}  // namespace
}  // namespace joist::test
