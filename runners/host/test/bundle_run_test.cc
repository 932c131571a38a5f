#include "joist/host/bundle_run.h"

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "catch.h"
#include "joist/host/spilling_store.h"
#include "joist/model/status.h"
#include "joist/simulation/simulated_disk.h"
#include "joist/simulation/simulated_workers.h"

namespace joist::internal {
namespace {

using namespace std::chrono_literals;
using test::HasText;
using Log = std::vector<std::string>;

// What one attempt does on its worker.
struct Script {
  Duration run_time = 10ms;
  absl::Status run_error;
  bool needs_finalization = false;
  absl::Status finalize_error;
  Duration split_time = 1ms;
  absl::StatusOr<std::optional<BundleSplit>> split_answer = std::optional(BundleSplit{});
};

// One bundle, its scripted attempts, and a log of what they did.
struct World {
  Simulation simulation{1};
  std::deque<Script> scripts;  // Attempts beyond these succeed.
  absl::Status finish_error;
  const SdkProgram* program_to_call = nullptr;
  Log log;
  std::vector<double> split_fractions;
  int cancellations = 0;
};

MetricSet SomeMetrics() {
  MetricSet metrics;
  metrics.Add({.urn = "reported"}, "payload");
  return metrics;
}

class ScriptedAttempt final : public Attempt {
 public:
  ScriptedAttempt(World& world, std::string program) : world_(world), program_(std::move(program)) {
    if (world.scripts.empty()) return;
    script_ = world.scripts.front();
    world.scripts.pop_front();
  }

  absl::StatusOr<BundleResult> Run(BundleIo& io) override {
    world_.log.push_back("run " + program_);
    JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> input, io.NextInput());
    if (input) JOIST_RETURN_IF_ERROR(io.OnOutput(0, input->bytes + " echoed"));
    if (world_.simulation.Wait([this] { return is_cancelled_; }, script_.run_time)) {
      return absl::CancelledError();
    }
    JOIST_RETURN_IF_ERROR(script_.run_error);
    return BundleResult{.needs_finalization = script_.needs_finalization};
  }

  absl::StatusOr<std::optional<BundleSplit>> TrySplit(double fraction, int64_t) override {
    world_.split_fractions.push_back(fraction);
    world_.simulation.Sleep(script_.split_time);
    return script_.split_answer;
  }

  MetricSet Metrics() override { return SomeMetrics(); }
  void Cancel() override {
    is_cancelled_ = true;
    ++world_.cancellations;
  }

  absl::Status Finalize() override {
    world_.log.emplace_back("finalize");
    return script_.finalize_error;
  }

 private:
  World& world_;
  const std::string program_;
  Script script_;
  bool is_cancelled_ = false;
};

class FakeTransaction final : public Transaction {
 public:
  FakeTransaction(World& world, SdkCaller& sdk) : world_(world), sdk_(sdk) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    if (world_.program_to_call == nullptr || std::exchange(has_called_, true)) return std::nullopt;
    JOIST_ASSIGN_OR_RETURN(std::string answer, sdk_.Call(*world_.program_to_call, "windows"));
    return InputChunk{.bytes = std::move(answer)};
  }
  absl::Status OnOutput(size_t, std::string_view values) override {
    world_.log.push_back("output " + std::string(values));
    return absl::OkStatus();
  }
  absl::Status OnTimers(size_t, std::string_view) override { return absl::OkStatus(); }
  absl::StatusOr<StatePage> OnState(const StateRequest&) override { return StatePage{}; }
  std::optional<int64_t> SplittableCount() const override { return 10; }
  absl::StatusOr<CommitRecord> Split(BundleSplit) override { return CommitRecord{}; }

  absl::StatusOr<CommitRecord> Finish(BundleResult) override {
    JOIST_RETURN_IF_ERROR(world_.finish_error);
    return CommitRecord{};
  }

 private:
  World& world_;
  SdkCaller& sdk_;
  bool has_called_ = false;
};

class FakeBundle final : public Bundle {
 public:
  explicit FakeBundle(World& world) : world_(world) {}

  BundleId id() const override { return 1; }
  bool runs_program() const override { return true; }
  absl::StatusOr<std::unique_ptr<Transaction>> Begin(SdkCaller& sdk) override {
    return std::make_unique<FakeTransaction>(world_, sdk);
  }

 private:
  World& world_;
};

struct OneBundle : World {
  OneBundle() {
    workers.new_attempt = [this](const SdkProgram& program) {
      return std::make_unique<ScriptedAttempt>(*this, program.id);
    };
  }

  ~OneBundle() {
    if (run != nullptr && !outcome) run->Cancel();
    pool.Close([] {});
    simulation.RunFor(1min);
  }

  void Start() {
    const auto logging = [this](const char* entry) {
      return [this, entry](const CommitRecord&) {
        log.emplace_back(entry);
        return absl::OkStatus();
      };
    };
    run = std::make_unique<BundleRun>(
        BundleResources{loop, pool, blocks, is_draining}, stage,
        std::make_shared<FakeBundle>(*this),
        BundleListener{
            .commit_split = logging("commit split"),
            .commit = logging("commit"),
            .await_durable = [](const std::function<void(bool)>& then) { then(true); },
            .should_repeat = [this] { return repeats-- > 0; },
            .on_progress = [this](const MetricSet& totals) { progress = totals; },
            .on_attempt_end =
                [this](const MetricSet& totals, bool failed) {
                  if (failed) failed_attempts.push_back(totals);
                },
            .on_split_state_change = [] {},
            .on_warning = [this](const std::string& message) { warnings.push_back(message); },
            .on_end = [this](const absl::Status& status) { outcome = status; }});
  }

  absl::Status RunToEnd() {
    if (run == nullptr) Start();
    REQUIRE(simulation.RunUntil([this] { return outcome.has_value(); }));
    return outcome.value_or(absl::UnknownError(""));
  }

  void SplitWhenWorthIt() {
    if (run == nullptr) Start();
    REQUIRE(simulation.RunUntil([this] { return run->is_worth_splitting(); }));
    run->Split(0.5);
  }

  Duration elapsed() const { return simulation.Now() - start; }

  const Timestamp start = simulation.Now();
  EventLoop loop{simulation, simulation};
  SimulatedDisk disk;
  MemoryBudget budget{0, 1};
  MemoryAccount account{budget, std::nullopt, 1};
  SpillingStore blocks{account, disk, "/scratch"};
  SimulatedWorkers workers;
  WorkerPool pool{loop, workers.MakeFactory(simulation), 1};
  Stage stage{.transform_names = {"Parse", "Score"},
              .program = SdkProgram{.id = "main", .environment_id = "env"}};
  bool is_draining = false;
  int repeats = 0;
  std::unique_ptr<BundleRun> run;
  std::vector<std::string> warnings;
  std::vector<MetricSet> failed_attempts;
  MetricSet progress;
  std::optional<absl::Status> outcome;
};

TEST_CASE_METHOD(OneBundle, "a failed attempt is retried on a new worker, with a warning") {
  scripts = {{.run_error = absl::AbortedError("bad row")},
             {.run_error = absl::UnavailableError("killed")}};

  CHECK(RunToEnd().ok());

  CHECK(log == Log{"run main", "run main", "run main", "commit"});
  CHECK(workers.connected == std::vector{false, false, true});
  REQUIRE(warnings.size() == 2);
  CHECK_THAT(warnings[0], HasText("attempt 1 of 4") && HasText("bad row"));
  REQUIRE(failed_attempts.size() == 2);
  CHECK(failed_attempts[0].payloads() == SomeMetrics().payloads());
}

TEST_CASE_METHOD(OneBundle, "the fourth failure ends the run with the names and the cause") {
  scripts.assign(4, {.run_time = 0ms, .run_error = absl::UnavailableError("killed by SIGSEGV")});

  CHECK(RunToEnd() == absl::AbortedError("The stage that runs 'Parse', 'Score' failed after 4 "
                                         "attempts: killed by SIGSEGV"));
  CHECK(elapsed() == 100ms + 200ms + 400ms);
  CHECK(warnings.size() == 3);
}

TEST_CASE_METHOD(OneBundle, "a failure that a worker blames on one transform names only that") {
  scripts.assign(4, {.run_error = absl::AbortedError("bad row [while running 'Score']")});

  CHECK(RunToEnd() ==
        absl::AbortedError("'Score' failed after 4 attempts: bad row [while running 'Score']"));
}

TEST_CASE_METHOD(OneBundle, "a worker that reports a failure is replaced without being cut off") {
  scripts = {{.run_error = absl::AbortedError("bad row")}};

  CHECK(RunToEnd().ok());

  CHECK(workers.connected == std::vector{false, true});
  CHECK(cancellations == 0);
}

TEST_CASE_METHOD(OneBundle, "a bundle that starts in a drain truncates, and is left to finish") {
  stage.kind = Stage::Kind::kSplittable;
  stage.is_bounded = false;
  stage.drain_program = SdkProgram{.id = "drain", .environment_id = "env"};
  is_draining = true;
  scripts = {{.run_time = 5s}};

  CHECK(RunToEnd().ok());

  CHECK(log == Log{"run drain", "commit"});
}

TEST_CASE_METHOD(OneBundle, "a drain checkpoints a running bundle at once, and its retries too") {
  stage.kind = Stage::Kind::kSplittable;
  stage.drain_program = SdkProgram{.id = "drain", .environment_id = "env"};
  scripts = {{.run_time = 100ms, .run_error = absl::AbortedError("bad row")}, {.run_time = 1500ms}};
  Start();
  simulation.RunFor(50ms);

  run->Drain();

  CHECK(RunToEnd().ok());
  CHECK(log == Log{"run main", "commit split", "run main", "commit split", "commit"});
  CHECK(split_fractions == std::vector{0.0, 0.0});
}

TEST_CASE_METHOD(OneBundle, "workers that do not come up use up attempts") {
  workers.start_errors.assign(4, absl::UnavailableError("did not connect"));

  CHECK_THAT(RunToEnd().ToString(), HasText("after 4 attempts: did not connect"));
  CHECK(log.empty());
}

TEST_CASE_METHOD(OneBundle, "errors that another attempt cannot mend are not retried") {
  const absl::Status error = absl::ResourceExhaustedError("hopeless");
  SECTION("starting a worker") { workers.start_errors = {error}; }
  SECTION("running") { scripts = {{.run_error = error}}; }
  SECTION("finishing") { finish_error = error; }

  CHECK_THAT(RunToEnd().ToString(), HasText("'Score' failed: hopeless"));
  CHECK(warnings.empty());
  CHECK(failed_attempts.size() == 1);
}

TEST_CASE_METHOD(OneBundle, "the transform that an error names first is the one at fault") {
  scripts = {{.run_error = absl::ResourceExhaustedError("'Score' choked on \"'Parse'\"")}};

  CHECK_THAT(RunToEnd().ToString(), HasText("'Score' failed: "));
}

TEST_CASE_METHOD(OneBundle, "a repeated attempt is neither a failure nor committed") {
  repeats = 5;

  CHECK(RunToEnd().ok());

  CHECK(std::count(log.begin(), log.end(), "run main") == 6);
  CHECK(std::count(log.begin(), log.end(), "commit") == 1);
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(OneBundle, "finalization follows the commit, and its failure is a warning") {
  scripts = {{.needs_finalization = true, .finalize_error = absl::AbortedError("no ack")}};

  CHECK(RunToEnd().ok());

  CHECK(log == Log{"run main", "commit", "finalize"});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], HasText("no ack"));
}

TEST_CASE_METHOD(OneBundle, "cancelling ends a run at once") {
  SECTION("while it runs") { scripts = {{.run_time = 1h}}; }
  SECTION("while it backs off") { scripts = {{.run_error = absl::AbortedError("bad row")}}; }
  SECTION("while it calls a window function") {
    program_to_call = &stage.merge_windows.emplace(SdkProgram{.environment_id = "env"});
    scripts = {{}, {.run_time = 1h}};
  }
  Start();
  simulation.RunFor(50ms);

  run->Cancel();

  CHECK(absl::IsCancelled(RunToEnd()));
  CHECK(elapsed() == 50ms);
}

TEST_CASE_METHOD(OneBundle,
                 "a window function runs before the program that reads its results starts") {
  const std::string environment = GENERATE("env", "another");
  program_to_call =
      &stage.merge_windows.emplace(SdkProgram{.id = "merge", .environment_id = environment});

  CHECK(RunToEnd().ok());
  CHECK(log == Log{"run merge", "run main", "output windows echoed echoed", "commit"});
}

TEST_CASE_METHOD(OneBundle, "a long attempt reports its progress") {
  scripts = {{.run_time = 1h}};
  Start();

  simulation.RunFor(2s);

  CHECK(progress.payloads() == SomeMetrics().payloads());
}

TEST_CASE_METHOD(OneBundle, "a split is committed while the attempt runs on") {
  scripts = {{.run_time = 1h}};

  SplitWhenWorthIt();
  simulation.RunFor(1ms);

  CHECK(elapsed() == 201ms);
  CHECK(log == Log{"run main", "commit split"});
}

TEST_CASE_METHOD(OneBundle, "a split that is answered late comes before the commit") {
  scripts = {{.run_time = 300ms, .split_time = 5s}};

  SplitWhenWorthIt();

  CHECK(RunToEnd().ok());
  CHECK(log == Log{"run main", "commit split", "commit"});
}

TEST_CASE_METHOD(OneBundle, "a split that is answered late comes before the retry") {
  scripts = {{.run_time = 300ms, .run_error = absl::AbortedError("bad row"), .split_time = 5s}};

  SplitWhenWorthIt();

  CHECK(RunToEnd().ok());
  CHECK(log == Log{"run main", "commit split", "run main", "commit"});
}

TEST_CASE_METHOD(OneBundle, "a split with an unknown outcome fails the attempt") {
  const Duration split_time = GENERATE(1ms, 5000ms);
  scripts = {{.run_time = 300ms,
              .split_time = split_time,
              .split_answer = absl::DeadlineExceededError("no answer")}};

  SplitWhenWorthIt();

  CHECK(RunToEnd().ok());
  CHECK(log == Log{"run main", "run main", "commit"});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], HasText("no answer"));
}

TEST_CASE_METHOD(OneBundle, "a bundle that declines to split is asked ever less often") {
  scripts = {{.run_time = 1h, .split_time = 0ms, .split_answer = std::optional<BundleSplit>()}};

  for (int i = 0; i < 3; ++i) SplitWhenWorthIt();

  CHECK(elapsed() == 200ms + 400ms + 800ms);
}

TEST_CASE_METHOD(OneBundle, "only an unbounded splittable bundle is checkpointed unasked") {
  stage.kind = GENERATE(Stage::Kind::kSplittable, Stage::Kind::kElementWise);
  stage.is_bounded = GENERATE(false, true);
  scripts = {{.run_time = 1500ms}};

  CHECK(RunToEnd().ok());

  const bool is_source = stage.kind == Stage::Kind::kSplittable && !stage.is_bounded;
  CHECK(split_fractions == (is_source ? std::vector{0.0} : std::vector<double>{}));
}

}  // namespace
}  // namespace joist::internal
