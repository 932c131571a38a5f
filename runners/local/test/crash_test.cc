// Durable jobs stay exact through losses of power, full disks and dying workers.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "audit_pipeline.h"
#include "catch.h"
#include "joist/model/format.h"
#include "simulated_engine.h"

namespace joist::internal {
namespace {

using test::HasText;
using Faults = std::vector<std::string>;

const Faults kNone;

// All that outlasts a process.
struct Remains {
  SimulatedDisk disk;
  OutsideWorld world;
  std::vector<Timestamp> watermarks;  // By stage, as last reported.
};

struct Scenario {
  Plan plan;
  Mode mode = Mode::kStreaming;
  Productions productions = Productions::kStrong;
  std::function<void(SimulatedDisk&)> sabotage = [](SimulatedDisk&) {};
};

Scenario ScenarioOf(int seed, int records) {
  const auto mode = static_cast<Mode>(seed / 2 % 3);
  const bool is_scripted = seed / 6 % 4 == 3;
  return {AuditPlan(records, /*is_bounded=*/mode == Mode::kBatch, is_scripted), mode,
          static_cast<Productions>(seed % 2)};
}

// One process, which runs the job from some remains. Its workers and memory are drawn anew.
class Life {
 public:
  Life(uint64_t seed, const Scenario& scenario, const Remains& start)
      : engine_(seed, {.workers = 1 + static_cast<int>(seed % 4),
                       .memory_bytes = uint64_t{1024} << (seed / 4 % 4 * 3)}),
        sdk_{.simulation = engine_.simulation(),
             .world = start.world,
             .is_all_input_stable = scenario.productions == Productions::kStrong,
             .failures_left = 2},
        job_(engine_.NewJob(scenario.plan, {})),
        watermarks_(start.watermarks) {
    engine_.disk() = start.disk;
    scenario.sabotage(engine_.disk());
    job_.options.mode = scenario.mode;
    job_.options.durability = {&engine_.disk(), "job/", scenario.productions};
    if (seed % 7 == 0) job_.options.shuffle_seed = seed;
    job_.workers.new_attempt = [this](const SdkProgram& program) {
      return sdk_.NewAttempt(program.id);
    };
  }

  // The workers of a job that is being cancelled still use the SDK.
  ~Life() {
    disk().on_step = [](bool) {};
    engine_.Stop(job_);
  }

  // Calls `at_step` before and after every write and sync, until the job ends or it returns false.
  std::optional<absl::Status> Run(const std::function<bool()>& at_step) {
    Simulation& simulation = engine_.simulation();
    engine_.Start(job_);
    disk().on_step = [&, this](bool may_wait) {
      is_stopped_ = is_stopped_ || !at_step();
      if (may_wait) simulation.Sleep(Duration(simulation.Below(30)));
    };
    const bool has_ended = simulation.RunUntil([this] { return job_.outcome || is_stopped_; });
    disk().on_step = [](bool) {};
    return has_ended ? job_.outcome : absl::DeadlineExceededError("the job hangs");
  }

  Remains LosePower() {
    CheckWatermarks();
    return {disk().AfterPowerLoss(engine_.simulation()), sdk_.world, watermarks_};
  }

  Faults Audit() {
    CheckWatermarks();
    return internal::Audit(job_.handle->Statistics().committed, sdk_.world);
  }

  SimulatedDisk& disk() { return engine_.disk(); }
  SimulatedJob& job() { return job_; }
  Simulation& simulation() { return engine_.simulation(); }

 private:
  void CheckWatermarks() {
    if (job_.handle == nullptr) return;
    const std::vector<StageStatistics> stages = job_.handle->Statistics().stages;
    watermarks_.resize(stages.size(), Timestamp::Min());
    for (StageId id = 0; id < stages.size(); ++id) {
      if (stages[id].watermark < std::exchange(watermarks_[id], stages[id].watermark)) {
        sdk_.world.violations.push_back(Format("the watermark of {} went back", stages[id].name));
      }
    }
  }

  SimulatedEngine engine_;
  AuditSdk sdk_;
  SimulatedJob& job_;
  std::vector<Timestamp> watermarks_;
  bool is_stopped_ = false;
};

Faults FaultsAtEnd(Life& life, const absl::Status& outcome) {
  if (!outcome.ok()) return {outcome.ToString()};
  Faults faults = life.Audit();
  for (const auto& [key, value] : life.disk().rows) {
    if (key.starts_with("job/D") || key.starts_with("job/K")) faults.emplace_back("data is left");
  }
  if (!life.disk().files.empty()) faults.emplace_back("a file is left");
  return faults;
}

Faults Finish(uint64_t seed, const Scenario& scenario, const Remains& remains) {
  Life life(seed, scenario, remains);
  return FaultsAtEnd(life, life.Run([] { return true; }).value_or(absl::UnknownError("")));
}

// Up to five lives end early: in a loss of power, on a full disk, or by being cancelled.
Faults RunThroughCrashes(int seed, const Scenario& scenario, int records) {
  Remains remains{.world = {.records = records}};
  for (uint64_t number = 0; number < 5; ++number) {
    Life life(uint64_t{5} * seed + number, scenario, remains);
    int steps_left = life.simulation().Below(90);
    const int fate = life.simulation().Below(8);
    const std::optional<absl::Status> outcome = life.Run([&] {
      if (steps_left-- != 0) return true;
      if (fate == 0) life.disk().capacity = life.disk().used_bytes();
      if (fate == 1) life.job().handle->Cancel();
      if (fate > 1) remains = life.LosePower();
      return fate <= 1;
    });
    if (steps_left < 0 && fate > 1) continue;
    const absl::Status status = outcome.value_or(absl::UnknownError(""));
    const bool is_fated = fate == 0 ? absl::IsResourceExhausted(status) : absl::IsCancelled(status);
    if (steps_left >= 0 || !is_fated) return FaultsAtEnd(life, status);
    remains = life.LosePower();
  }
  return Finish(seed, scenario, remains);
}

// The remains of a loss of power at each step of one run.
std::vector<Remains> RemainsOfEveryStep(int seed, const Scenario& scenario, int records) {
  std::vector<Remains> all;
  Life life(seed, scenario, {.world = {.records = records}});
  REQUIRE(life.Run([&] {
    all.push_back(life.LosePower());
    return true;
  }) == absl::OkStatus());
  return all;
}

// The first remains that hold a row or a file of which `is_wanted` says so.
Remains FirstRemainsWith(const Scenario& scenario, int records,
                         const std::function<bool(const SimulatedDisk&)>& is_wanted) {
  for (Remains& remains : RemainsOfEveryStep(/*seed=*/1, scenario, records)) {
    if (is_wanted(remains.disk)) return std::move(remains);
  }
  FAIL("the job never stored such a thing");
  return {};
}

bool HasRow(const SimulatedDisk& disk, const std::string& prefix) {
  const auto row = disk.rows.lower_bound(prefix);
  return row != disk.rows.end() && row->first.starts_with(prefix);
}

bool HasState(const SimulatedDisk& disk) { return HasRow(disk, "job/K"); }

TEST_CASE("a job is exact through random crashes, full disks and dying workers") {
  const int seeds = std::getenv("JOIST_FULL_TESTS") == nullptr ? 300 : 10'000;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    const int records = 6 + seed % 11;
    REQUIRE(RunThroughCrashes(seed, ScenarioOf(seed, records), records) == kNone);
  }
}

TEST_CASE("a job is exact after a loss of power at any step of any commit") {
  constexpr int kRecords = 6;
  const int seed = GENERATE(0, 5);
  const Scenario scenario = ScenarioOf(seed, kRecords);
  const std::vector<Remains> all = RemainsOfEveryStep(seed, scenario, kRecords);
  REQUIRE(all.size() > 30);
  for (size_t step = 0; step < all.size(); ++step) {
    CAPTURE(seed, step);
    REQUIRE(Finish(step, scenario, all[step]) == kNone);
  }
}

TEST_CASE("the simulation fails once any one sync is left out") {
  const auto skipped = GENERATE(&SimulatedDisk::skips_log_syncs, &SimulatedDisk::skips_file_syncs,
                                &SimulatedDisk::skips_directory_syncs);
  Faults faults;
  for (int seed = 0; seed < 100 && faults.empty(); ++seed) {
    Scenario scenario = ScenarioOf(seed, 8);
    scenario.sabotage = [&](SimulatedDisk& disk) { disk.*skipped = true; };
    faults = RunThroughCrashes(seed, scenario, 8);
  }
  CHECK_FALSE(faults.empty());
}

TEST_CASE("weak productions let a stage see what a crash undoes, unless it needs stable input") {
  Faults faults;
  for (int seed = 5; seed < 600 && faults.empty(); seed += 6) {
    Scenario scenario = ScenarioOf(seed, 8);
    REQUIRE(scenario.productions == Productions::kWeak);
    for (Stage& stage : scenario.plan.stages) stage.needs_stable_input = false;
    faults = RunThroughCrashes(seed, scenario, 8);
  }
  REQUIRE_FALSE(faults.empty());
  CHECK_THAT(faults.front(), HasText("change its key"));
}

TEST_CASE("a damaged or missing block file is named") {
  const Scenario scenario = ScenarioOf(/*seed=*/0, 8);
  Remains remains = FirstRemainsWith(scenario, 8, [](const SimulatedDisk& disk) {
    return std::any_of(disk.rows.begin(), disk.rows.end(), [](const auto& row) {
      return row.first.starts_with("job/D") && row.second.starts_with('\1');  // In a file.
    });
  });
  const bool is_missing = GENERATE(false, true);
  for (auto& [path, contents] : remains.disk.files) {
    for (char& byte : contents) byte ^= 1;
  }
  if (is_missing) remains.disk.files.clear();

  const Faults faults = Finish(1, scenario, remains);
  REQUIRE(faults.size() == 1);
  CHECK_THAT(faults.front(), HasText("DATA_LOSS") && HasText(".spill"));
}

TEST_CASE("a new source is not ignored by a stage that has finished") {
  Scenario scenario = ScenarioOf(/*seed=*/4, 3);
  const Remains remains = RemainsOfEveryStep(/*seed=*/1, scenario, 3).back();
  scenario.plan.stages[0].transform_names = {"Create again"};
  scenario.plan.stages[1].transform_names = {"Read again"};

  CHECK_THAT(Finish(1, scenario, remains).at(0), HasText("'Tag' had finished"));
}

TEST_CASE("another plan takes over a job's progress by the names of its stages") {
  Scenario scenario = ScenarioOf(/*seed=*/4, 12);
  const Remains remains = FirstRemainsWith(scenario, 12, HasState);
  std::vector<Stage>& stages = scenario.plan.stages;
  REQUIRE(stages[4].name == "Count");

  SECTION("in whichever order they are") {
    std::swap(stages[4], stages[5]);
    std::swap(stages[4].id, stages[5].id);
    CHECK(Finish(1, scenario, {remains.disk, remains.world}) == kNone);
  }
  SECTION("but not if that would lose state") {
    stages[4].transform_names = {"Renamed"};
    stages[5].transform_names = {"Renamed too"};
    CHECK_THAT(Finish(1, scenario, remains).at(0), HasText("has input or state left"));
  }
  SECTION("nor with other key groups") {
    scenario.plan.key_groups = 8;
    CHECK_THAT(Finish(1, scenario, remains).at(0), HasText("a stream with 4 key groups"));
  }
}

}  // namespace
}  // namespace joist::internal
