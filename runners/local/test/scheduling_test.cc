// Who runs when. All times are simulated.
#include <chrono>

#include <absl/synchronization/notification.h>

#include "back_pressure.h"
#include "catch.h"
#include "simulated_engine.h"
#include "stage_picker.h"
#include "watermark_router.h"

namespace joist::internal {
namespace {

using namespace std::chrono_literals;
using test::HasText;
using Kind = Stage::Kind;

constexpr int64_t kEndless = int64_t{1} << 40;

Plan UnboundedPlan() {
  Plan plan;
  AddStage(plan, Kind::kImpulse, "Create", {1});
  AddStage(plan, Kind::kSplittable, "Expand", {2}).is_bounded = false;
  AddStage(plan, Kind::kElementWise, "Drop").is_bounded = false;
  return plan;
}

TEST_CASE("a job spends no time of its own, and reports what each stage did") {
  SimulatedEngine engine(1, {.workers = 1});
  SimulatedJob& job = engine.NewJob(WordCountPlan(), {{"a", 2}, {"b", 1}});

  REQUIRE(engine.RunToEnd(job).ok());

  CHECK(job.run_time == 0ms);
  const StageStatistics expand = job.handle->Statistics().stages[1];
  CHECK(expand.name == "Expand");
  CHECK(expand.bundles >= 1);
  CHECK(expand.input_elements == 2);
  CHECK(expand.input_bytes == 2 * Encode({"a", 1}).size());
  // A compact value has one byte more, and the second "a" leaves out its header.
  constexpr size_t kHeaderBytes = 8 + 4 + 1;
  CHECK(expand.output_bytes == 3 * (1 + Encode({"a", 1}).size()) - kHeaderBytes);
}

TEST_CASE("an empty job ends on the real clock and threads") {
  Simulation unused(1);
  SimulatedWorkers workers;
  absl::Status outcome = absl::UnknownError("");
  absl::Notification ended;
  const auto engine = MakeLocalEngine({});

  const auto job = engine->Start(std::make_shared<Plan>(), workers.MakeFactory(unused), {},
                                 {.on_end = [&](const absl::Status& status) {
                                   outcome = status;
                                   ended.Notify();
                                 }});
  REQUIRE(job.ok());
  ended.WaitForNotification();

  CHECK(outcome.ok());
}

TEST_CASE("a destination that is listed twice gets everything twice, and an unfed one ends") {
  SimulatedEngine engine(1);
  Plan plan;
  AddStage(plan, Kind::kImpulse, "Create", {1, 1});
  AddStage(plan, Kind::kGrouping, "Sum");
  AddStage(plan, Kind::kElementWise, "Drop");
  SimulatedJob& job = engine.NewJob(plan, {{"a", 2}, {"b", 5}});

  REQUIRE(engine.RunToEnd(job).ok());

  CHECK(Sorted(job.sdk.sums) == Words{{"a", 4}, {"b", 10}});
}

TEST_CASE("an input's watermark is the least of those that feed it") {
  Plan plan;
  AddStage(plan, Kind::kImpulse, "first", {2, 2});
  AddStage(plan, Kind::kImpulse, "second", {2});
  AddStage(plan, Kind::kElementWise, "both");
  WatermarkRouter router(plan);
  const auto advance = [&](StageId stage, int64_t millis) {
    std::vector<int64_t> moves;
    for (const auto& move : router.AdvanceOutput(stage, 0, Timestamp::FromMillis(millis))) {
      moves.push_back(move.watermark.millis());
    }
    return moves;
  };

  CHECK(advance(0, 10).empty());
  CHECK(advance(1, 5) == std::vector<int64_t>{5});
  CHECK(advance(1, 20) == std::vector<int64_t>{10});
  CHECK(advance(0, 30) == std::vector<int64_t>{20});
}

TEST_CASE("downstream stages go first, sources take turns, and none waits for ever") {
  Plan plan;
  AddStage(plan, Kind::kElementWise, "upstream");
  AddStage(plan, Kind::kElementWise, "downstream");
  AddStage(plan, Kind::kSplittable, "source").is_bounded = false;
  AddStage(plan, Kind::kSplittable, "other source").is_bounded = false;
  StagePicker picker(plan);

  CHECK(picker.Pick({0, 1, 2, 3}) == 1);
  const StageId source = picker.Pick({2, 3});
  CHECK(picker.Pick({2, 3}) != source);

  std::map<StageId, int> turns;
  for (int i = 0; i < 100; ++i) ++turns[picker.Pick({0, 1, 2, 3})];
  CHECK(turns.size() == 4);
  CHECK(turns[1] > 80);
}

TEST_CASE("rebalancing spreads one slow input over two workers") {
  const auto run_time = [](bool rebalance) {
    SimulatedEngine engine(1);
    SimulatedJob& job = engine.NewJob(WordCountPlan(), {{"slow", 100}});
    job.options.rebalance = rebalance;
    job.sdk.time_per_word = 50ms;
    job.workers.start_time = 100ms;
    REQUIRE(engine.RunToEnd(job).ok());
    CHECK(job.sdk.sums == job.sdk.input);
    CHECK((job.handle->Statistics().stages[1].splits > 0) == rebalance);
    return job.run_time;
  };

  CHECK(run_time(true) <= 0.65 * run_time(false));
}

TEST_CASE("a short bundle is not split, nor one whose job has no slot to spare") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(WordCountPlan(), {{"a", 15}});
  SECTION("short") { job.sdk.time_per_word = 10ms; }
  SECTION("no slot") {
    job.sdk.time_per_word = 1s;
    job.options.parallelism = 1;
  }

  REQUIRE(engine.RunToEnd(job).ok());

  CHECK(job.handle->Statistics().stages[1].splits == 0);
}

TEST_CASE("a small job gets a slot from a large one, and the slots are never exceeded") {
  SimulatedEngine engine(1);
  SimulatedJob& large = engine.NewJob(WordCountPlan(), {{"a", kEndless}});
  SimulatedJob& small = engine.NewJob(WordCountPlan(), {{"b", 3}});
  large.sdk.time_per_word = small.sdk.time_per_word = 100ms;
  engine.Start(large);
  engine.simulation().RunFor(2s);
  REQUIRE(large.sdk.running == 2);

  engine.Start(small);
  engine.simulation().RunUntil(
      [&] { return small.outcome || large.sdk.running + small.sdk.running > 2; }, 1s);

  CHECK(small.outcome == absl::OkStatus());
}

TEST_CASE("a source that never pauses is checkpointed, even with rebalancing off") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {{"a", kEndless}});
  job.options.rebalance = false;
  job.sdk.time_per_word = 100ms;
  engine.Start(job);

  engine.simulation().RunFor(2500ms);

  CHECK(job.sdk.dropped >= 20);
}

TEST_CASE("a fast source does not outrun a slow stage") {
  SimulatedEngine engine(1, {.workers = 2, .memory_bytes = 64 << 10});
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {{std::string(1000, 'a'), kEndless}});
  job.plan.stages[2].kind = Kind::kStateful;  // With one key it leaves a slot to the source.
  job.options.rebalance = false;
  job.sdk.time_per_word = 100ms;
  job.sdk.time_per_drop = 1s;
  job.options.mode = GENERATE(Mode::kStreaming, Mode::kMicroBatch);
  engine.Start(job);

  engine.simulation().RunFor(2min);

  CHECK(job.sdk.dropped > 100);
  CHECK(job.sdk.expanded - job.sdk.dropped < 50);
}

TEST_CASE("a source does not outrun a stage that waits for a side input") {
  SimulatedEngine engine(1, {.workers = 2, .memory_bytes = 64 << 10});
  Plan plan;
  AddStage(plan, Kind::kImpulse, "Create", {1, 2});
  AddStage(plan, Kind::kSplittable, "Expand", {3}).is_bounded = false;
  AddStage(plan, Kind::kElementWise, "Drop").outputs[0].destinations = {{3, 0}};
  Stage& join = AddStage(plan, Kind::kElementWise, "Join");
  join.is_bounded = false;
  join.side_inputs = {{.coders = join.input}};
  SimulatedJob& job = engine.NewJob(plan, {{std::string(1000, 'a'), kEndless}});
  job.options.rebalance = false;
  job.sdk.time_per_word = 100ms;
  job.sdk.time_per_drop = 3min;
  engine.Start(job);

  engine.simulation().RunFor(179s);
  CHECK(job.sdk.expanded < 30);
  REQUIRE(job.warnings.size() == 1);
  CHECK_THAT(job.warnings[0], HasText("'Drop'") && HasText("a bundle that is running"));

  engine.simulation().RunFor(21s);
  CHECK(job.sdk.sums.size() > 100);
}

TEST_CASE("a source goes on if a blocked stage needs it for a side input") {
  Plan plan;
  AddStage(plan, Kind::kSplittable, "left", {2}).outputs[0].destinations.push_back({3, 0});
  AddStage(plan, Kind::kSplittable, "right", {3}).outputs[0].destinations.push_back({2, 0});
  AddStage(plan, Kind::kElementWise, "reads left");
  AddStage(plan, Kind::kElementWise, "reads right");
  using enum Backlog;

  CHECK(FindCongestedStages(plan, {kShort, kShort, kBlocked, kShort}) ==
        std::vector{true, false, false, false});
  CHECK(FindCongestedStages(plan, {kShort, kShort, kBlocked, kBlocked}) ==
        std::vector{false, false, false, false});
}

TEST_CASE("a job that is idle for long says why, ever more rarely") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {{"a", 2}});
  job.sdk.pause_after_word = 4h;

  REQUIRE(engine.RunToEnd(job).ok());

  REQUIRE(job.warnings.size() == 9);  // After 1, 2, 4, 8, 16, 32, 64, 128 and 192 minutes.
  CHECK_THAT(job.warnings[2], HasText("4 min") && HasText("the watermark of 'Expand' is held") &&
                                  HasText("asked to resume later"));
}

TEST_CASE("a job that keeps producing gets no warning") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {{"a", 20}});
  job.sdk.pause_after_word = 50s;

  REQUIRE(engine.RunToEnd(job).ok());

  CHECK(job.warnings.empty());
}

TEST_CASE("batch mode refuses an unbounded source") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {});
  job.options.mode = Mode::kBatch;

  CHECK_THAT(engine.RunToEnd(job).ToString(), HasText("'Expand'") && HasText("--mode streaming"));
}

TEST_CASE("a job that waits for a delay does nothing meanwhile") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(UnboundedPlan(), {{"a", 2}});
  job.sdk.pause_after_word = 50s;
  engine.Start(job);
  engine.simulation().RunFor(1s);
  const int64_t steps = engine.simulation().steps_taken();

  engine.simulation().RunFor(48s);

  CHECK(engine.simulation().steps_taken() == steps);
  CHECK(job.sdk.dropped == 1);
  CHECK(engine.RunToEnd(job).ok());
  CHECK(job.run_time == 50s);
  CHECK(job.sdk.dropped == 2);
}

TEST_CASE("processing time follows a TestStream, whose events wait for the job to settle") {
  SimulatedEngine engine(GENERATE(range(0, 5)));
  Plan plan;
  Stage& stream = AddStage(plan, Kind::kTestStream, "Events", {1});
  stream.is_bounded = false;
  for (int64_t n = 0; n < 6; ++n) {
    stream.test_stream.push_back({.values = Encode({"k", int64_t{1} << n})});
    stream.test_stream.push_back({.kind = TestStreamEvent::Kind::kProcessingTime, .advance = 2h});
  }
  Stage& sum = AddStage(plan, Kind::kGrouping, "Sum");
  sum.is_bounded = false;
  const Trigger delay{.kind = Trigger::Kind::kAfterProcessingTime, .time_steps = {{.delay = 5h}}};
  sum.windowing.trigger = {.kind = Trigger::Kind::kRepeat, .children = {delay}};
  sum.windowing.emit_empty_on_time_pane = false;
  SimulatedJob& job = engine.NewJob(plan, {});

  REQUIRE(engine.RunToEnd(job).ok());

  CHECK(job.sdk.sums == Words{{"k", 0b000111}, {"k", 0b111000}});
  CHECK(job.run_time == 0ms);
}

TEST_CASE("a job that can make no progress names the stage that holds the watermark") {
  SimulatedEngine engine(1);
  Plan plan;
  AddStage(plan, Kind::kImpulse, "Create", {1});
  AddStage(plan, Kind::kElementWise, "Drop", {1});  // Waits for its own output.

  CHECK_THAT(engine.RunToEnd(engine.NewJob(plan, {{"a", 1}})).ToString(),
             HasText("no progress") && HasText("the watermark of 'Drop' is held"));
}

TEST_CASE("a parallelism below one is refused") {
  SimulatedEngine engine(1);
  SimulatedJob& job = engine.NewJob(WordCountPlan(), {});
  job.options.parallelism = 0;

  CHECK(absl::IsInvalidArgument(engine.RunToEnd(job)));
}

}  // namespace
}  // namespace joist::internal
