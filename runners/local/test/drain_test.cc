// Drains at random moments, through the whole engine.
#include <algorithm>
#include <numeric>
#include <string>

#include "catch.h"
#include "event_pipeline.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

using keyed_test::At;
using keyed_test::Span;

constexpr int kEventsPerShard = 1000;

class DropRestrictions final : public Attempt {
 public:
  absl::StatusOr<BundleResult> Run(BundleIo& io) override {
    while (true) {
      JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> chunk, io.NextInput());
      if (!chunk) return BundleResult();
    }
  }
  absl::StatusOr<std::optional<BundleSplit>> TrySplit(double, int64_t) override {
    return std::nullopt;
  }
  MetricSet Metrics() override { return {}; }
  void Cancel() override {}
  absl::Status Finalize() override { return absl::OkStatus(); }
};

// Three long shards, whose one window only the last watermark ends.
SimulatedJob& NewStream(SimulatedEngine& engine, EventSdk& sdk) {
  for (const std::string key : {"a", "b", "c"}) {
    Events& shard = sdk.shards.emplace_back();
    for (int i = 0; i < kEventsPerShard; ++i) shard.push_back({key, i, At(i), {Span(0, 5000)}});
  }
  Plan plan = ShardedPlan(Windowing(), /*is_bounded=*/false);
  plan.stages[1].drain_program = plan.stages[1].program;
  plan.stages[1].drain_program.value().id = "Truncate";
  SimulatedJob& job = engine.NewJob(std::move(plan), {});
  sdk.Serve(job);
  job.workers.new_attempt =
      [usual = job.workers.new_attempt](const SdkProgram& program) -> std::unique_ptr<Attempt> {
    if (program.id == "Truncate") return std::make_unique<DropRestrictions>();
    return usual(program);
  };
  return job;
}

TEST_CASE("a drain stops the sources, and all that they had read reaches its window") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  EventSdk sdk{.failures_left = 3};
  SimulatedEngine engine(seed, {.workers = 1 + seed % 3});
  SimulatedJob& job = NewStream(engine, sdk);
  job.options.mode = seed % 2 == 0 ? Mode::kStreaming : Mode::kMicroBatch;
  engine.Start(job);
  engine.simulation().RunFor(Duration(3000 + engine.simulation().Below(5000)));

  job.handle->Drain();

  REQUIRE(engine.RunToEnd(job) == absl::OkStatus());
  CHECK(sdk.violations.empty());
  int64_t grouped = 0;
  for (EventPane& pane : sdk.panes) {
    std::vector<int64_t> prefix(pane.values.size());
    std::iota(prefix.begin(), prefix.end(), 0);
    std::sort(pane.values.begin(), pane.values.end());
    CHECK(pane.values == prefix);
    grouped += std::ssize(prefix);
  }
  CHECK((grouped > 0 && grouped < kEventsPerShard));
  CHECK(grouped == job.handle->Statistics().stages[2].input_elements);
}

TEST_CASE("a job that starts already draining reads nothing") {
  EventSdk sdk;
  SimulatedEngine engine(1);
  SimulatedJob& job = NewStream(engine, sdk);
  job.options.is_draining = true;

  CHECK(engine.RunToEnd(job) == absl::OkStatus());
  CHECK(sdk.panes.empty());
}

}  // namespace
}  // namespace joist::internal
