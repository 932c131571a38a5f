// Results stay exact, or the job fails by name, whatever happens to workers, memory and disk.
#include <chrono>
#include <set>

#include "catch.h"
#include "joist/model/bytes.h"
#include "simulated_engine.h"

namespace joist::internal {
namespace {

using namespace std::chrono_literals;
using test::HasText;

Words RandomWords(Simulation& simulation, int count) {
  Words words;
  for (int i = 0; i < count; ++i) {
    const std::string word(1 + simulation.Below(3) * 100, static_cast<char>('a' + i % 7));
    words.emplace_back(word, 1 + simulation.Below(10));
  }
  return words;
}

int64_t Total(const Words& words) {
  int64_t total = 0;
  for (const auto& [word, count] : words) total += count;
  return total;
}

int64_t Expanded(const MetricSet& metrics) {
  return static_cast<int64_t>(ByteReader(metrics.payloads().at(ExpandedMetric())).GetVarint());
}

SimulatedJob& StartTroubledJob(SimulatedEngine& engine) {
  Simulation& simulation = engine.simulation();
  const auto kind = simulation.Chance(50) ? Stage::Kind::kSplittable : Stage::Kind::kElementWise;
  SimulatedJob& job =
      engine.NewJob(WordCountPlan(kind), RandomWords(simulation, 1 + simulation.Below(12)));
  job.sdk.time_per_word = Duration(20 + simulation.Below(150));
  job.workers.start_time = Duration(simulation.Below(300));

  // Three failures in all, so that no bundle can run out of attempts.
  if (simulation.Chance(30)) job.workers.start_errors = {absl::UnavailableError("did not connect")};
  job.sdk.failures_left = 3 - static_cast<int>(job.workers.start_errors.size());
  engine.Start(job);
  return job;
}

TEST_CASE("every word is counted once through failures, splits and spills") {
  int64_t splits = 0;
  int failures_after_split = 0;
  uint64_t spilled_bytes = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const int slots = 1 + static_cast<int>(seed % 4);
    SimulatedEngine engine(seed, {.workers = slots, .memory_bytes = uint64_t{1024} << seed % 7});

    for (SimulatedJob* job : {&StartTroubledJob(engine), &StartTroubledJob(engine)}) {
      REQUIRE(engine.RunToEnd(*job) == absl::OkStatus());

      const JobStatistics statistics = job->handle->Statistics();
      CHECK(Sorted(job->sdk.sums) == CountNaively(job->sdk.input));
      CHECK(Expanded(statistics.committed) == Total(job->sdk.input));
      CHECK(Expanded(statistics.attempted) == job->sdk.expanded);
      CHECK(job->workers.most_alive <= slots);
      splits += statistics.stages[1].splits;
      failures_after_split += job->sdk.failures_after_split;
      spilled_bytes += statistics.spilled_bytes;
    }
  }
  CHECK(splits > 0);
  CHECK(failures_after_split > 0);
  CHECK(spilled_bytes > 0);
}

TEST_CASE("a seed replays a simulation") {
  const auto trace = [](uint64_t seed) {
    SimulatedEngine engine(seed, {.workers = 3});
    SimulatedJob& job = StartTroubledJob(engine);
    REQUIRE(engine.RunToEnd(job).ok());
    return std::tuple(job.sdk.trace, job.warnings, job.run_time);
  };
  const uint64_t seed = GENERATE(range(0, 5));

  CHECK(trace(seed) == trace(seed));
}

TEST_CASE("cancelling at any moment ends a job at once and leaves nothing behind") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  SimulatedEngine engine(seed, {.workers = 2, .memory_bytes = 1024});
  SimulatedJob& job = StartTroubledJob(engine);
  const int64_t steps = engine.simulation().Below(150);
  engine.simulation().RunUntil(
      [&] { return job.outcome || engine.simulation().steps_taken() >= steps; });
  const Duration cancelled_after = engine.simulation().Now() - job.start_time;

  job.handle->Cancel();
  const absl::Status outcome = engine.RunToEnd(job);

  CHECK(job.run_time - cancelled_after < 20ms);  // The longest that an answer to a split takes.
  if (!absl::IsCancelled(outcome)) {
    CHECK(outcome.ok());
    CHECK(Sorted(job.sdk.sums) == CountNaively(job.sdk.input));
  }
}

TEST_CASE("a job whose workers never start fails with one message") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(WordCountPlan(), {{"a", 1}});
  job.workers.start_errors.assign(4, absl::UnavailableError("did not connect"));

  CHECK(engine.RunToEnd(job).message() == "'Create' failed after 4 attempts: did not connect");
  CHECK(job.handle->Statistics().stages[0].failed_attempts == 4);
}

TEST_CASE("a full disk fails the job that spills, and another job finishes") {
  const int seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  SimulatedEngine engine(seed, {.workers = 2, .memory_bytes = 1 << 20});
  engine.disk().capacity = 100;
  SimulatedJob& large = engine.NewJob(WordCountPlan(), Words(20, {std::string(5000, 'x'), 10}));
  SimulatedJob& small = engine.NewJob(WordCountPlan(), {{"a", 2}, {"b", 3}});
  large.sdk.time_per_word = 1ms;
  small.sdk.time_per_word = Duration(10 * seed);
  engine.Start(large);
  engine.Start(small);

  CHECK_THAT(engine.RunToEnd(large).ToString(),
             HasText("/scratch/job0/") && HasText("No space left on device"));
  CHECK(large.warnings.empty());
  CHECK(engine.RunToEnd(small).ok());
  CHECK(Sorted(small.sdk.sums) == small.sdk.input);
}

TEST_CASE("a damaged spill file fails its job without a retry") {
  SimulatedEngine engine(1, {.workers = 1, .memory_bytes = 0});
  SimulatedJob& job = engine.NewJob(WordCountPlan(), {{"a", 2}});
  engine.Start(job);
  REQUIRE(engine.simulation().RunUntil([&] { return !engine.disk().files.empty(); }));
  const std::string path = engine.disk().files.begin()->first;

  engine.disk().files[path].back() ^= 1;

  CHECK_THAT(engine.RunToEnd(job).ToString(), HasText(path) && HasText("damaged"));
  CHECK(job.warnings.empty());
}

TEST_CASE("a stage's input is freed while the job runs on") {
  SimulatedEngine engine(1, {.workers = 1, .memory_bytes = 0});
  Plan plan;
  AddStage(plan, Stage::Kind::kImpulse, "Create", {1});
  AddStage(plan, Stage::Kind::kElementWise, "Expand", {2});
  AddStage(plan, Stage::Kind::kElementWise, "Drop");
  SimulatedJob& job = engine.NewJob(plan, {{"a", 2}});
  job.sdk.time_per_drop = 1h;
  engine.Start(job);
  REQUIRE(engine.simulation().RunUntil([&] { return !engine.disk().files.empty(); }));
  const std::string first_file = engine.disk().files.begin()->first;

  engine.simulation().RunFor(1s);

  CHECK_FALSE(job.outcome);
  CHECK_FALSE(engine.disk().files.contains(first_file));
}

TEST_CASE("the direct engine's order, bundles and repeats follow from its own seed alone") {
  Words input;
  for (int i = 0; i < 30; ++i) input.emplace_back(std::to_string(i % 11), 1 + i % 3);
  bool has_repeated = false;
  const auto trace = [&](uint64_t seed, uint64_t timing_seed) {
    SimulatedEngine engine(timing_seed, {.workers = 4});
    SimulatedJob& job = engine.NewJob(WordCountPlan(), input);
    job.options.shuffle_seed = seed;
    REQUIRE(engine.RunToEnd(job).ok());
    CHECK(Sorted(job.sdk.sums) == CountNaively(input));
    CHECK(job.warnings.empty());
    CHECK(job.workers.most_alive == 1);
    has_repeated = has_repeated || job.sdk.expanded > Total(input);
    return job.sdk.trace;
  };

  std::set<std::vector<std::string>> traces;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const std::vector<std::string> first = trace(seed, 1);
    CHECK(first == trace(seed, 2));
    traces.insert(first);
  }
  CHECK(traces.size() > 4);
  CHECK(has_repeated);
}

}  // namespace
}  // namespace joist::internal
