#include <cmath>
#include <numeric>
#include <random>

#include "engines.h"
#include "joist/joist.h"
#include "transforms/random_seed.h"

namespace joist::test {
namespace {

using Numbers = std::vector<int64_t>;

// Deals the inputs into parts of unequal size, and merges their encoded accumulators.
template <typename Fn>
auto CombineInParts(const Fn& fn, const Numbers& inputs) {
  const auto combiner = internal::CombinerFor<int64_t>(fn);
  auto total = combiner.CreateAccumulator();
  for (size_t begin = 0, size = 0; begin < inputs.size(); begin += size, size = 2 * size + 1) {
    auto part = combiner.CreateAccumulator();
    for (size_t i = begin; i < std::min(begin + size, inputs.size()); ++i) {
      combiner.AddInput(part, inputs[i]);
    }
    ByteWriter out;
    Encode(part, out);
    ByteReader in(out.view());
    combiner.MergeAccumulators(total, Decode<decltype(part)>(in));
  }
  return combiner.ExtractOutput(total);
}

Numbers Range(int64_t begin, int64_t count) {
  Numbers numbers(static_cast<size_t>(count));
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

TEST_CASE("exact combiners find sums, extremes and the greatest few") {
  const Numbers inputs{4, -9, 7, 0, 7, 3};
  const auto by_size = [](int64_t a, int64_t b) { return std::abs(a) < std::abs(b); };
  CHECK(CombineInParts(Sum(), inputs) == 12);
  CHECK(CombineInParts(Mean(), inputs) == 2.0);
  CHECK(CombineInParts(Min(), inputs) == -9);
  CHECK(CombineInParts(Max(), inputs) == 7);
  CHECK(CombineInParts(Max(by_size), inputs) == -9);
  CHECK(CombineInParts(Top(3), inputs) == Numbers{7, 7, 4});
  CHECK(CombineInParts(Top(9, by_size), inputs) == Numbers{-9, 7, 7, 4, 3, 0});
  CHECK(CombineInParts(Top(0), inputs).empty());
  CHECK(std::isnan(CombineInParts(Mean(), {})));
  CHECK_THROWS_AS(CombineInParts(Sum(), {INT64_MAX, 1}), std::overflow_error);
}

// A count is binomial, with mean 600 and deviation 20.5. The margin is over seven deviations.
TEST_CASE("a sample favours no element, whatever the size of its part") {
  internal::SeedRandomBits(1);
  std::vector<int> counts(10);
  for (int round = 0; round < 2000; ++round) {
    for (const int64_t chosen : CombineInParts(Sample(3), Range(0, 10))) ++counts.at(chosen);
  }
  CHECK(std::accumulate(counts.begin(), counts.end(), 0) == 6000);
  for (const int count : counts) CHECK(std::abs(count - 600) < 150);
}

TEST_CASE("a count of distinct values has the stated error at every size") {
  CHECK(CombineInParts(ApproximateDistinct(), {}) == 0);
  CHECK(CombineInParts(ApproximateDistinct(), Range(0, 2048)) == 2048);

  // 0.066 gives 256 registers, whose error of 0.065 is close to it.
  for (const int64_t count : {40, 200, 700, 5000}) {
    constexpr int kRounds = 40;
    double bias = 0;
    double variance = 0;
    for (int round = 0; round < kRounds; ++round) {
      Numbers inputs = Range(round * count, count);
      inputs.resize(inputs.size() * 3 / 2);
      std::copy_n(inputs.begin(), count / 2, inputs.begin() + count);
      const double error = 1.0 * CombineInParts(ApproximateDistinct(0.066), inputs) / count - 1;
      bias += error / kRounds;
      variance += error * error / kRounds;
    }
    CAPTURE(count);
    CHECK(std::abs(bias) < 3 * 0.066 / std::sqrt(kRounds));
    CHECK(std::sqrt(variance) < 0.066 * (1 + 3 / std::sqrt(2 * kRounds)));
  }
  CHECK_THROWS_WITH(CombineInParts(ApproximateDistinct(0), {}), HasText("from 0.002 to 0.25"));
}

TEST_CASE("quantiles are within the stated error, in any order of input") {
  CHECK(CombineInParts(ApproximateQuantiles(5), Range(0, 101)) == Numbers{0, 25, 50, 75, 100});
  CHECK(CombineInParts(ApproximateQuantiles(3, 0.01, std::greater<>()), {1, 3, 2}) ==
        Numbers{3, 2, 1});
  CHECK(CombineInParts(ApproximateQuantiles(3), {}).empty());
  CHECK_THROWS_WITH(CombineInParts(ApproximateQuantiles(1), {}), HasText("a count of 1"));

  internal::SeedRandomBits(1);
  Numbers inputs = Range(0, 100'001);  // So each value is its own rank.
  if (GENERATE(false, true)) std::shuffle(inputs.begin(), inputs.end(), std::mt19937(1));
  const Numbers deciles = CombineInParts(ApproximateQuantiles(11, 0.02), inputs);
  REQUIRE(deciles.size() == 11);
  CHECK((deciles.front() == 0 && deciles.back() == 100'000));
  for (int64_t i = 0; i <= 10; ++i) CHECK(std::abs(deciles[i] - i * 10'000) <= 2000);
}

TEST_CASE("combiners give the same results in a pipeline, with and without fanout") {
  const Pipeline pipeline(OnEachEngine());
  const auto numbers = pipeline | GenerateSequence(0, 501);
  numbers | CombineGlobally(Sum()) | AssertThat(HasElements({500 * 501 / 2}));
  numbers | CombineGlobally(Mean()).WithFanout(4) | AssertThat(HasElements({250.0}));
  numbers | CombineGlobally(ApproximateQuantiles(3)) |
      AssertThat(HasElements({Numbers{0, 250, 500}}));
  numbers | CombineGlobally(Sample(600)) |
      Map([](const Numbers& all) { return std::accumulate(all.begin(), all.end(), int64_t{0}); }) |
      AssertThat(HasElements({500 * 501 / 2}));

  const auto table = numbers | WithKeys([](int64_t number) { return number < 3 ? 0 : 1; });
  table | CombinePerKey(Top(2)).WithFanout(3) |
      AssertThat(HasElements({std::pair(0, Numbers{2, 1}), std::pair(1, Numbers{500, 499})}));
  table | CombinePerKey(ApproximateDistinct()) |
      AssertThat(HasElements({std::pair(0, 3), std::pair(1, 498)}));
  CheckSucceeds(pipeline);
}

TEST_CASE("combining nothing gives the default, or nothing if asked") {
  const Pipeline pipeline(OnEachEngine());
  const auto nothing = pipeline | GenerateSequence(0, 0);
  SECTION("allowed") {
    nothing | CountGlobally() | AssertThat(HasElements({0}));
    nothing | CombineGlobally(Min()).WithoutDefault() | AssertThat(IsEmpty());
    nothing | CombineGlobally(Mean()).WithoutDefault().WithFanout(2) | AssertThat(IsEmpty());
    CheckSucceeds(pipeline);
  }
  SECTION("no default") {
    nothing | CombineGlobally(Min());
    CheckFailsWith(pipeline, "add WithoutDefault()");
  }
  SECTION("no fanout") {
    nothing | CombineGlobally(Mean()).WithFanout(0);
    CheckFailsWith(pipeline, "the fanout must be at least 1");
  }
}

}  // namespace
}  // namespace joist::test
