#include "joist/plan/drain.h"

#include "stage_driver.h"

namespace joist::internal::kernel_test {
namespace {

Plan SourcePlan() {
  Plan plan = TwoStagePlan(Stage::Kind::kSplittable, GlobalCoders());
  plan.stages[0].drain_program = SdkProgram();
  return plan;
}

void Pause(StageDriver& driver, Bundle& bundle) {
  const auto attempt = driver.Begin(bundle);
  const Residual rest{ReadAll(*attempt), At(0), Duration(60'000)};
  driver.Commit(Must(attempt->Finish({.residuals = {rest}})));
}

TEST_CASE("a drain cuts short the delays of what ran before it, and only those") {
  const bool is_running = GENERATE(false, true);
  StageDriver driver(SourcePlan());
  driver.Send(event::ClockAdvanced{At(0)});
  driver.Feed({{"source", "0", At(0)}});
  const std::shared_ptr<Bundle> bundle = driver.TakeBundle();

  if (is_running) driver.Send(event::DrainRequested{});
  Pause(driver, *bundle);
  if (!is_running) driver.Send(event::DrainRequested{});

  REQUIRE(driver.kernel().has_ready_work());
  CHECK(driver.wake_at == Timestamp::Max());
  Pause(driver, *driver.TakeBundle());
  CHECK_FALSE(driver.kernel().has_ready_work());
  CHECK(driver.wake_at == At(60'000));
}

TEST_CASE("the truncating step reads the side inputs of the process step") {
  Plan plan = SourcePlan();
  plan.stages[0].side_inputs = {{.transform_id = "Tail",
                                 .name = "limit",
                                 .coders = GlobalCoders(),
                                 .main_window = GlobalCoders().window}};
  StageDriver driver(plan);
  driver.Feed({{"a", "b", At(0)}}, /*side_input=*/0);
  driver.AdvanceTo(Timestamp::Max(), /*side_input=*/0);
  driver.Feed({{"source", "0", At(0)}});

  std::string read;
  driver.RunAll([&](Transaction& attempt) {
    ReadAll(attempt);
    read = ReadState(attempt, {.kind = StateRequest::Kind::kSideIterable,
                               .transform_id = TruncatingStepId("Tail"),
                               .name = "limit"});
  });

  CHECK(read == EncodeBytes("a") + EncodeBytes("b"));
}

TEST_CASE("a drain ends a TestStream after the event that it is playing") {
  Plan plan = TwoStagePlan(Stage::Kind::kTestStream, GlobalCoders());
  plan.stages[0].program.reset();
  const std::string values = EncodeValues({{"a", "b", At(0)}});
  plan.stages[0].test_stream = {{.values = values}, {.values = values}};
  StageDriver driver(plan);
  const bool is_playing = GENERATE(false, true);
  if (is_playing) driver.Send(event::JobQuiescent{});

  driver.Send(event::DrainRequested{});
  driver.Drain();

  CHECK(driver.emitted.size() == (is_playing ? 1 : 0));
  CHECK(driver.watermarks == std::vector{Timestamp::Max()});
  CHECK(driver.kernel().is_done());
}

}  // namespace
}  // namespace joist::internal::kernel_test
