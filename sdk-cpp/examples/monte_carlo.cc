// Simulates a year of a portfolio of loans many times, and reports its risk.
//
// The report depends on the flags alone, not on how the work was shared out: a trial's random
// numbers follow from the seed and the trial's number, and all the arithmetic is in integers.

#include <map>

#include <joist/joist.h>

// SplitMix64. The distributions of <random> differ between standard libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  bool Happens(uint64_t percent) { return Next() % 100 < percent; }

 private:
  uint64_t state_;
};

// The loans are of 1,000 to 10,000. A recession makes all of them likelier to default.
struct SimulateLoss {
  int64_t operator()(int64_t trial) const {
    Random random(Random(Random(seed).Next() + static_cast<uint64_t>(trial)).Next());
    const bool is_recession = random.Happens(10);
    int64_t loss = 0;
    for (int64_t loan = 0; loan < loans; ++loan) {
      if (random.Happens(is_recession ? 8 : 1)) loss += 1000 * (1 + loan % 10);
    }
    return loss;
  }

  uint64_t seed = 1;
  int64_t loans = 500;
};

struct Summarize {
  std::string operator()(int64_t total_loss,
                         const joist::Iterable<std::pair<int64_t, int64_t>>& counts) const {
    const std::map<int64_t, int64_t> trials_by_loss(counts.begin(), counts.end());
    std::string report = "expected loss: " + std::to_string(total_loss / trials);
    for (const int64_t percent : {50, 95, 99}) {
      auto next = trials_by_loss.begin();
      for (int64_t seen = next->second; seen * 100 < trials * percent;) seen += (++next)->second;
      report += "\nvalue at risk, " + std::to_string(percent) + "%: " + std::to_string(next->first);
    }
    return report;
  }

  int64_t trials = 0;
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string output;
  uint32_t trials = 100'000;
  SimulateLoss simulate;
  joist::OptionParser parser("Estimates the losses of a portfolio of loans.");
  parser.Required("output", output, "The prefix of the file to write");
  parser.Optional("trials", trials, "How many years to simulate");
  parser.Optional("loans", simulate.loans, "The size of the portfolio");
  parser.Optional("seed", simulate.seed, "The same seed gives the same report");

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto losses = pipeline | joist::GenerateSequence(0, trials) | joist::Map(simulate);
  const auto total = losses | joist::CombineGlobally(joist::Sum()).WithoutDefault();
  const auto counts = joist::AsIterable(losses | joist::Count());
  total | joist::Map(Summarize{trials}, counts) | joist::WriteText(output).WithShards(1);
  return pipeline.Run().Report();
}
