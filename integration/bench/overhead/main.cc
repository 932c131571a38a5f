// The small pipelines that integration/bench/overhead.py times. Each prints one number, which the
// driver checks.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>

#include "joist/joist.h"

namespace joist::bench {
namespace {

using Entry = std::pair<int64_t, int64_t>;

constexpr int64_t kKeys = 100'000;

// Adds its elements up, and reports once for each bundle.
struct Total {
  void Process(int64_t number) { *sum += number; }
  void FinishBundle() {
    static const Counter total("bench", "total");
    total.Add(std::exchange(*sum, 0));
  }

  Transient<int64_t> sum;
};

// Emits how often it has seen each element's key.
struct CountInState {
  void Process(const Entry& /*entry*/, Emitter<int64_t>& emit) {
    const int64_t count = seen.Read().value_or(0) + 1;
    seen.Write(count);
    emit(count);
  }

  ValueState<int64_t> seen{"seen"};
};

int Main(int argc, char** argv) {
  std::string workload;
  int64_t count = 0;
  int64_t maps = 1;
  OptionParser parser("Runs one of the pipelines that integration/bench/overhead.py times.");
  parser.Required("workload", workload, "empty, maps or counter");
  parser.Optional("count", count, "How many elements there are");
  parser.Optional("maps", maps, "maps: how many are chained");
  const Pipeline pipeline(parser.Parse(argc, argv));

  if (workload == "empty") {
    pipeline | Impulse() | Map([](const Bytes& /*impulse*/) { return int64_t{1}; }) |
        ParDo(Total());
  } else if (workload == "maps") {
    PCollection<int64_t> numbers = pipeline | GenerateSequence(0, count);
    for (int64_t i = 0; i < maps; ++i) numbers = numbers | Map([](int64_t n) { return n + 1; });
    numbers | ParDo(Total());
  } else if (workload == "counter") {
    // The factor is coprime to kKeys, so that keys take turns in a scattered order.
    pipeline | GenerateSequence(0, count) |
        Map([](int64_t n) { return Entry(n * 7919 % kKeys, n); }) | ParDo(CountInState()) |
        ParDo(Total());
  } else {
    std::cerr << "There is no workload '" << workload << "'. Run with --help for the list.\n";
    return EXIT_FAILURE;
  }
  const PipelineResult result = pipeline.Run();
  std::cout << result.metrics.CounterTotal("bench", "total") << "\n";
  return result.Report();
}

}  // namespace
}  // namespace joist::bench

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::bench::Main(argc, argv);
}
