// Jobs that fail at a known element, in the way that --how names.

#include <chrono>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <joist/joist.h>

namespace {

using Sale = std::pair<std::string, int>;

constexpr int kCount = 2000;
constexpr int kUnwelcome = 1234;

int* volatile nowhere = nullptr;

[[gnu::noinline]] int Descend(int depth) {
  const volatile int here = depth;
  return depth < 0 ? 0 : Descend(depth + 1) + here;
}

[[gnu::noinline]] void Misbehave(const std::string& how, const std::string& complaint) {
  if (how == "throw") throw std::runtime_error(complaint);
  if (how == "segfault") *nowhere = 1;
  if (how == "overflow") Descend(0);
  if (how == "abort") std::abort();
  if (how == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
}

struct Check {
  Sale operator()(int number) const {
    if (number == kUnwelcome) Misbehave(how, "an unwelcome number");
    return {number % 2 == 0 ? "even" : "odd", number};
  }

  std::string how;
};

// What it says depends on its input, its state, its timer and its side input.
struct Tally {
  void Process(const Sale& sale, joist::Emitter<int>& /*emit*/, const int& /*limit*/) {
    total.Write(total.Read().value_or(0) + sale.second);
    due.Set(joist::Timestamp::FromMillis(5));
  }

  void OnTimer(const std::string& key, joist::Emitter<int>& /*emit*/, const int& limit) const {
    const int sum = total.Read().value_or(0);
    if (key == "odd") Misbehave(how, std::to_string(sum) + " exceeds " + std::to_string(limit));
  }

  std::string how;
  joist::ValueState<int> total{"total"};
  joist::EventTimer due{"due"};
};

struct Fussy {
  static int CreateAccumulator() { return 0; }
  void AddInput(int& sum, int number) const {
    if (number == kUnwelcome) Misbehave(how, "an unwelcome number");
    sum += number;
  }
  static void MergeAccumulators(int& sum, int other) { sum += other; }
  static int ExtractOutput(int sum) { return sum; }

  std::string how;
};

}  // namespace

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string where;
  std::string how;
  joist::OptionParser parser;
  parser.Required("where", where, "map, timer or combiner");
  parser.Required("how", how, "throw, segfault, overflow, abort, hang or never");
  const joist::Pipeline pipeline(parser.Parse(argc, argv));

  std::vector<int> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto check = joist::Map(Check{where == "map" ? how : "never"});
  const auto sales = pipeline | joist::Create(numbers) | joist::Named("Check", check);
  if (where == "timer") {
    const auto tally = joist::ParDo(Tally{how}, joist::AsSingleton(pipeline | joist::Create({99})));
    sales | joist::Named("Tally", tally);
  } else if (where == "combiner") {
    sales | joist::Named("Add", joist::CombinePerKey(Fussy{how}));
  }
  return pipeline.Run().Report();
}
