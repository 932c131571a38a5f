// Random pipelines, run on the real server, engine and harness, against the naive interpreter.

#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "catch.h"
#include "joist/joist.h"
#include "random_program.h"

namespace joist::test {
namespace {

using Table = PCollection<Row>;
using Numbers = Iterable<int64_t>;

struct MapRow {
  Row operator()(const Row& row) const { return functions.Map(row); }
  Functions functions;
};

struct FlatMapRow {
  Rows operator()(const Row& row) const { return functions.FlatMap(row); }
  Functions functions;
};

struct FilterRow {
  bool operator()(const Row& row) const { return functions.Filter(row); }
  Functions functions;
};

struct ForkRow {
  void Process(const Row& row, Emitter<Row>& passed, Emitter<Row>& others) const {
    if (functions.Filter(row)) {
      passed(row);
    } else {
      others(functions.Map(row));
    }
  }
  Functions functions;
};

struct SummarizeGroup {
  Row operator()(const std::pair<int64_t, Numbers>& group) const {
    return {group.first, functions.Summarize(group.second)};
  }
  Functions functions;
};

struct SummarizeCoGroup {
  Row operator()(const std::pair<int64_t, std::tuple<Numbers, Numbers>>& group) const {
    const auto& [left, right] = group.second;
    return {group.first, Mix(functions.Summarize(left), functions.Summarize(right))};
  }
  Functions functions;
};

struct MixWithSingleton {
  Row operator()(const Row& row, int64_t side) const { return {row.first, Mix(row.second, side)}; }
};

struct MixWithIterable {
  Row operator()(const Row& row, const Numbers& side) {
    if (!*summary) *summary = functions.Summarize(side);
    return {row.first, Mix(row.second, **summary)};
  }
  Functions functions;
  Transient<std::optional<int64_t>> summary;
};

struct MixWithLookup {
  Row operator()(const Row& row, const MultimapView<int64_t, int64_t>& side) const {
    return {row.first, Mix(row.second, functions.Summarize(side.Get(row.first)))};
  }
  Functions functions;
};

// Odd, so that every row counts.
int64_t Checksum(const Row& row) { return Mix(row.first, row.second) | 1; }

struct AddToChecksum {
  void Process(const Row& row) const {
    static const Counter checksum("test", "checksum");
    checksum.Add(Checksum(row));
  }
};

// A step as a composite transform.
struct ApplyStep {
  std::vector<Table> Expand(const PBegin& begin) const {
    using enum Operation;
    const Functions& functions = step.functions;
    switch (step.operation) {
      case kCreate:
        return {begin | Create(step.created)};
      case kMap:
        return {in[0] | Map(MapRow{functions})};
      case kFlatMap:
        return {in[0] | FlatMap(FlatMapRow{functions})};
      case kFilter:
        return {in[0] | Filter(FilterRow{functions})};
      case kFork: {
        const auto [passed, others] = in[0] | ParDo(ForkRow{functions});
        return {passed, others};
      }
      case kFlatten:
        return {begin | Flatten(in)};
      case kGroupByKey:
        return {in[0] | GroupByKey() | Map(SummarizeGroup{functions})};
      case kCombinePerKey:
        return {in[0] | CombinePerKey(Sum())};
      case kCoGroupByKey:
        return {in[0] | CoGroupByKey(in[1]) | Map(SummarizeCoGroup{functions})};
      case kReshuffle:
        return {in[0] | Reshuffle()};
      case kSideSingleton: {
        const auto total = in[1] | Values() | CombineGlobally(Sum());
        return {in[0] | Map(MixWithSingleton(), AsSingleton(total))};
      }
      case kSideIterable:
        return {in[0] | Map(MixWithIterable{functions}, AsIterable(in[1] | Values()))};
      case kSideMultimap:
        return {in[0] | Map(MixWithLookup{functions}, AsMultimap(in[1]))};
    }
    return {};
  }

  const Step& step;
  std::vector<Table> in;
};

std::vector<Table> Build(const Program& program, const Pipeline& pipeline) {
  std::vector<Table> tables;
  for (const Step& step : program.steps) {
    ApplyStep apply{step, {}};
    for (const size_t input : step.inputs) apply.in.push_back(tables[input]);
    const auto outputs = pipeline | Named("Make" + std::to_string(tables.size()), apply);
    tables.insert(tables.end(), outputs.begin(), outputs.end());
  }
  return tables;
}

// By the name of the observing transform. Those of empty collections are left out.
using Checksums = std::map<std::string, int64_t>;

// Adds the observers to the pipeline, and returns the checksums that they must report.
Checksums Observe(const Program& program, const std::vector<Table>& tables) {
  std::vector<Rows> expected;
  for (const Step& step : program.steps) Interpret(step, expected);

  Checksums checksums;
  for (size_t i = 0; i < tables.size(); ++i) {
    const std::string name = "Observe" + std::to_string(i);
    if (program.observers[i] == Observer::kAssertion) {
      tables[i] | Named(name, AssertThat(HasElements(expected[i])));
    } else if (program.observers[i] == Observer::kChecksum) {
      tables[i] | Named(name, ParDo(AddToChecksum()));
      for (const Row& row : expected[i]) checksums[name] += Checksum(row);
    }
  }
  return checksums;
}

Checksums ChecksumsOf(const PipelineResult& result) {
  Checksums checksums;
  for (const MetricResult<int64_t>& counter : result.metrics.counters) {
    if (counter.name == "checksum") checksums[counter.transform] += counter.value;
  }
  return checksums;
}

int SeedCount() { return std::getenv("JOIST_FULL_TESTS") == nullptr ? 48 : 600; }

// Every third seed has so little memory that blocks spill and groups are read in pages.
PipelineOptions OptionsFor(const std::string& mode, int seed) {
  PipelineOptions options{.parallelism = 2, .memory = seed % 3 == 0 ? "64KiB" : ""};
  if (mode == "direct") {
    options.engine = mode;
    options.direct_seed = seed;
  } else {
    options.optimizer = mode;
  }
  return options;
}

TEST_CASE("a random pipeline computes what the naive interpreter does, however it is run") {
  const int seed = GENERATE(range(0, SeedCount()));
  const std::string mode = GENERATE("full", "fusion", "off", "direct");
  const Program program = RandomProgram(seed);
  const Pipeline pipeline(OptionsFor(mode, seed));
  const Checksums expected = Observe(program, Build(program, pipeline));

  const PipelineResult result = pipeline.Run();

  CAPTURE(seed, mode, Describe(program), result.error);
  REQUIRE(result.state == PipelineResult::State::kDone);
  CHECK(ChecksumsOf(result) == expected);
}

}  // namespace
}  // namespace joist::test
