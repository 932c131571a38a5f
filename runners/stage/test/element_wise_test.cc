// Impulse, element-wise, splittable and TestStream stages.

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "stage_driver.h"

namespace joist::internal::kernel_test {
namespace {

using test::HasText;
using Kind = Stage::Kind;

std::vector<Value> Numbered(int count) {
  std::vector<Value> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back({std::to_string(100'000 + i), "v", At(i)});
  return values;
}

std::vector<int64_t> BundleSizes(StageDriver& driver) {
  std::vector<int64_t> sizes;
  driver.RunAll([&](Transaction& attempt) { sizes.push_back(attempt.SplittableCount().value()); });
  return sizes;
}

TEST_CASE("an impulse yields Beam's one element and then ends") {
  StageDriver driver(TwoStagePlan(Kind::kImpulse, GlobalCoders()));
  std::string input;
  driver.RunAll([&](Transaction& attempt) {
    input += ReadAll(attempt);
    CHECK(driver.watermarks[0] == Timestamp::Min());
  });
  CHECK(input == std::string("\x7f\xdf\x3b\x64\x5a\x1c\xac\x09\0\0\0\x01\x0f\0", 14));
  CHECK(driver.watermarks[0] == Timestamp::Max());
  CHECK(driver.kernel().is_done());
}

TEST_CASE("a stage that nobody feeds finishes without a bundle") {
  const Kind kind =
      GENERATE(Kind::kElementWise, Kind::kSplittable, Kind::kGrouping, Kind::kStateful);
  StageDriver driver(TwoStagePlan(kind, GlobalCoders()));
  CHECK_FALSE(driver.kernel().is_done());
  driver.AdvanceTo(Timestamp::Max());
  CHECK(driver.kernel().is_done());
  CHECK(driver.watermarks[0] == Timestamp::Max());
}

TEST_CASE("one large block is spread evenly over the workers, and a small one stays whole") {
  StageDriver driver(TwoStagePlan(Kind::kElementWise, GlobalCoders()), {.parallelism = 4});
  driver.Feed(Numbered(20'000));
  const std::vector<int64_t> sizes = BundleSizes(driver);
  CHECK(sizes.size() == 4);
  for (const int64_t size : sizes) CHECK(std::abs(size - 5'000) < 10);

  driver.Feed(Numbered(10));
  CHECK(driver.Drain() == Numbered(10));
  CHECK(driver.blocks.counts.stored_bytes == 0);
}

TEST_CASE("restrictions are shared out evenly, at most eight to a bundle") {
  StageDriver driver(TwoStagePlan(Kind::kSplittable, GlobalCoders()), {.parallelism = 2});
  driver.Feed(Numbered(7));
  CHECK(BundleSizes(driver) == std::vector<int64_t>{4, 3});
  driver.Feed(Numbered(20));
  CHECK(BundleSizes(driver) == std::vector<int64_t>{8, 8, 4});
}

TEST_CASE("a seed shuffles the input, and the same seed does so in the same way") {
  const auto run = [](uint64_t seed) {
    StageDriver driver(TwoStagePlan(Kind::kElementWise, GlobalCoders()), {.shuffle_seed = seed});
    driver.Feed(Numbered(300));
    return driver.Drain();
  };
  CHECK(run(1) == run(1));
  CHECK(run(1) != run(2));
  CHECK(Sorted(run(2)) == Numbered(300));
}

TEST_CASE("pending and running input holds the watermark, and output precedes its release") {
  StageDriver driver(TwoStagePlan(Kind::kElementWise, GlobalCoders()));
  driver.Feed({{"a", "1", At(5)}});
  driver.AdvanceTo(At(20));
  CHECK(driver.watermarks[0] == At(5));
  CHECK(driver.kernel().backlog_bytes() == EncodeValues({{"a", "1"}}).size());
  CHECK_THAT(driver.kernel().DescribeHold(),
             HasText("1970-01-01T00:00:00.005Z by input that no bundle has taken"));

  const auto bundle = driver.TakeBundle();
  CHECK(driver.kernel().backlog_bytes() == 0);
  CHECK_THAT(driver.kernel().DescribeHold(), HasText("a bundle that is running"));
  const auto attempt = driver.Begin(*bundle);
  Must(attempt->OnOutput(0, ReadAll(*attempt)));
  const CommitRecord record = Must(attempt->Finish({}));
  const std::vector<Action> actions = Must(driver.kernel().Handle(event::Committed{record}));

  REQUIRE(actions.size() == 2);
  CHECK(std::holds_alternative<action::Emit>(actions[0]));
  CHECK(std::get<action::AdvanceWatermark>(actions[1]).watermark == At(20));
  CHECK_FALSE(driver.kernel().Handle(event::Committed{record}).ok());
}

TEST_CASE("late input does not move the watermark back, and input at the end of time holds it") {
  StageDriver driver(TwoStagePlan(Kind::kElementWise, GlobalCoders()));
  driver.AdvanceTo(At(20));
  driver.Feed({{"late", "", At(5)}});
  CHECK(driver.Drain().size() == 1);
  CHECK(driver.watermarks[0] == At(20));

  driver.Feed({{"last", "", Timestamp::Max()}});
  driver.AdvanceTo(Timestamp::Max());
  CHECK(driver.watermarks[0] < Timestamp::Max());
  CHECK(driver.Drain().size() == 1);
  CHECK(driver.kernel().is_done());
}

TEST_CASE("a residual waits out its delay, and holds the watermark where it says") {
  StageDriver driver(TwoStagePlan(Kind::kSplittable, GlobalCoders()));
  driver.Send(event::ClockAdvanced{At(1'000)});
  driver.Feed({{"source", "0", Timestamp::Min()}});
  driver.AdvanceTo(Timestamp::Max());
  const std::vector<Value> rest = {{"source", "7", Timestamp::Min()}};
  {
    const auto attempt = driver.Begin(*driver.TakeBundle());
    ReadAll(*attempt);
    driver.Commit(Must(attempt->Finish({{{EncodeValues(rest), At(70), Duration(500)}}})));
  }
  CHECK(driver.watermarks[0] == At(70));
  CHECK(driver.wake_at == At(1'500));
  CHECK_THAT(driver.kernel().DescribeHold(), HasText("resume later"));

  driver.Send(event::ClockAdvanced{At(1'499)});
  CHECK_FALSE(driver.kernel().has_ready_work());
  driver.Send(event::ClockAdvanced{At(1'500)});
  CHECK(driver.wake_at == Timestamp::Max());
  CHECK(driver.Drain() == rest);
  CHECK(driver.kernel().is_done());
}

TEST_CASE("a split frees its residual at once, stops the input, and shrinks a retry") {
  StageDriver driver(TwoStagePlan(Kind::kElementWise, GlobalCoders()));
  const std::vector<Value> values = Numbered(10);
  driver.Feed(values);
  const auto bundle = driver.TakeBundle();
  const auto attempt = driver.Begin(*bundle);
  driver.Commit(Must(attempt->Split({.last_primary = 3, .first_residual = 4})));

  const std::vector<Value> primary(values.begin(), values.begin() + 4);
  CHECK(driver.Drain() == std::vector<Value>(values.begin() + 4, values.end()));
  CHECK(attempt->SplittableCount() == 4);
  CHECK(ReadAll(*attempt) == EncodeValues(primary));
  CHECK(ReadAll(*driver.Begin(*bundle)) == EncodeValues(primary));
}

// A restriction is a string, and each of its characters is one unit of work.
class RandomSplitter {
 public:
  RandomSplitter(StageDriver& driver, uint64_t seed) : driver_(driver), random_(seed) {}

  // Splits an attempt at random, as a harness can, and returns the work that is left to it.
  std::vector<Value> SplitRepeatedly(Transaction& attempt) {
    std::vector<Value> own = DecodeValues(ReadAll(attempt), /*is_global=*/true);
    while (!own.empty() && Below(3) > 0) {
      REQUIRE(attempt.SplittableCount() == std::ssize(own));
      driver_.Commit(Must(attempt.Split(Below(2) == 0 ? Between(own) : Inside(own))));
    }
    return own;
  }

  int64_t Below(size_t end) { return static_cast<int64_t>(random_() % end); }

 private:
  BundleSplit Between(std::vector<Value>& own) {
    own.resize(Below(own.size() + 1));
    return {.last_primary = std::ssize(own) - 1, .first_residual = std::ssize(own)};
  }

  BundleSplit Inside(std::vector<Value>& own) {
    own.resize(1 + Below(own.size()));
    Value rest = own.back();
    const int64_t kept = Below(rest.value.size() + 1);
    rest.value.erase(0, kept);
    own.back().value.resize(kept);
    return {.last_primary = std::ssize(own) - 2,
            .first_residual = std::ssize(own),
            .primaries = {EncodeValues({own.back()})},
            .residuals = {{EncodeValues({rest}), rest.time}}};
  }

  StageDriver& driver_;
  std::mt19937_64 random_;
};

TEST_CASE("random splits and failures neither lose nor repeat any work") {
  const uint64_t seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  StageDriver driver(
      TwoStagePlan(Kind::kSplittable, GlobalCoders()),
      {.parallelism = 3, .shuffle_seed = seed % 2 ? std::optional(seed) : std::nullopt});
  std::map<std::string, std::string> undone;
  std::vector<Value> input = Numbered(12);
  for (Value& value : input) undone[value.key] = value.value = "abcdefgh";
  driver.Feed({input.begin(), input.begin() + 5});
  driver.Feed({input.begin() + 5, input.end()});
  driver.AdvanceTo(Timestamp::Max());

  RandomSplitter splitter(driver, seed);
  while (const auto bundle = driver.TakeBundle()) {
    while (splitter.Below(3) == 0) splitter.SplitRepeatedly(*driver.Begin(*bundle));
    const auto attempt = driver.Begin(*bundle);
    for (const Value& done : splitter.SplitRepeatedly(*attempt)) {
      REQUIRE(driver.watermarks[0] <= done.time);
      for (const char unit : done.value) REQUIRE(std::erase(undone[done.key], unit) == 1);
    }
    driver.Commit(Must(attempt->Finish({})));
  }

  for (const auto& [key, units] : undone) CHECK(units.empty());
  CHECK(driver.kernel().is_done());
  CHECK(driver.blocks.counts.stored_bytes == 0);
}

TEST_CASE("a split or residual that makes no sense is refused") {
  StageDriver driver(TwoStagePlan(Kind::kSplittable, GlobalCoders()));
  driver.Feed(Numbered(4));
  const auto attempt = driver.Begin(*driver.TakeBundle());
  const std::string root = EncodeValues(Numbered(1));
  const std::vector<BundleSplit> splits = {
      {.last_primary = 4, .first_residual = 5},
      {.last_primary = 2, .first_residual = 2},
      {.last_primary = -2, .first_residual = -1},
      {.last_primary = 0, .first_residual = 3},
      {.last_primary = 0, .first_residual = 1, .residuals = {{root}}},
      {.last_primary = 0, .first_residual = 2, .primaries = {root}, .residuals = {{"junk"}}},
      {.last_primary = 0, .first_residual = 2, .primaries = {root + root}, .residuals = {{root}}}};
  for (const BundleSplit& split : splits) {
    CHECK_THAT(attempt->Split(split).status().ToString(), HasText("'Work'"));
  }
  CHECK(attempt->SplittableCount() == 4);
  CHECK(absl::IsInvalidArgument(attempt->Finish({{{"junk"}}}).status()));
}

TEST_CASE("a stage without a program copies its input to each output") {
  Plan plan = TwoStagePlan(Kind::kElementWise, GlobalCoders());
  plan.stages[0].program.reset();
  plan.stages[0].outputs.push_back(plan.stages[0].outputs[0]);
  StageDriver driver(plan);
  driver.Feed(Numbered(5));
  CHECK(driver.Drain().empty());
  REQUIRE(driver.emitted.size() == 2);
  for (const auto& emit : driver.emitted) CHECK(ContentOf(emit.block) == EncodeValues(Numbered(5)));
}

TEST_CASE("a TestStream plays one event each time that the job is quiescent") {
  using EventKind = TestStreamEvent::Kind;
  Plan plan = TwoStagePlan(Kind::kTestStream, GlobalCoders());
  Stage& stage = plan.stages[0];
  stage.program.reset();
  stage.outputs.push_back({"side", GlobalCoders(), {{.stage = 1, .side_input = 0}}});
  stage.test_stream = {{.kind = EventKind::kWatermark, .watermark = At(3)},
                       {.kind = EventKind::kWatermark, .watermark = At(3)},
                       {.output = 1, .values = EncodeValues(Numbered(2))},
                       {.kind = EventKind::kProcessingTime, .advance = Duration(9)}};
  StageDriver driver(plan);
  const auto settle = [&] {
    driver.Send(event::JobQuiescent{});
    driver.Drain();
  };

  settle();
  CHECK(driver.watermarks == std::vector{At(3), Timestamp::Min()});
  CHECK(driver.emitted.empty());
  settle();
  REQUIRE(driver.emitted.size() == 1);
  CHECK(driver.emitted[0].destination.side_input == 0);
  CHECK(ContentOf(driver.emitted[0].block) == EncodeValues(Numbered(2)));
  CHECK(driver.test_clock.count() == 0);
  settle();
  CHECK(driver.test_clock.count() == 9);
  CHECK_FALSE(driver.kernel().is_done());
  settle();
  CHECK(driver.watermarks == std::vector{Timestamp::Max(), Timestamp::Max()});
  CHECK(driver.kernel().is_done());
}

}  // namespace
}  // namespace joist::internal::kernel_test
