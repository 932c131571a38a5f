#include "joist/plan/drain.h"

#include "catch.h"
#include "joist/model/drain.h"
#include "pipeline_builder.h"

namespace joist::internal {
namespace {

using test::HasText;

TEST_CASE("a drain program truncates each restriction on its way to the process step") {
  PipelineBuilder p;
  p.Group("Group", p.Map("Parse", p.Splittable("Tail", p.Source("Files"), {p.Source("Limits")})));
  p.environment("sdk").add_capabilities(urn::kTruncateSized);

  const Plan plan = p.ToPlan();

  const Stage& stage = StageRunning(plan, "Tail");
  const fn_pb::ProcessBundleDescriptor usual = DescriptorOf(stage.program);
  const fn_pb::ProcessBundleDescriptor draining = DescriptorOf(stage.drain_program);
  CHECK(stage.drain_program.value().id != stage.program.value().id);
  CHECK(stage.drain_program.value().sink_ids.size() == stage.outputs.size());
  CHECK(draining.transforms().size() == usual.transforms().size() + 1);

  const pipeline_pb::PTransform& truncate = draining.transforms().at(TruncatingStepId("Tail"));
  const pipeline_pb::PTransform& process = draining.transforms().at("Tail");
  CHECK(truncate.spec().urn() == urn::kTruncateSized);
  CHECK(truncate.spec().payload() == process.spec().payload());
  CHECK(truncate.inputs().size() == 2);
  const std::string& whole = truncate.inputs().at("i0");
  const std::string& truncated = truncate.outputs().at("out");
  CHECK(whole == usual.transforms().at("Tail").inputs().at("i0"));
  CHECK(process.inputs().at("i0") == truncated);

  // Residuals are written with this coder, and come back as the stage's input.
  CHECK(CoderIn(draining, draining.pcollections().at(truncated).coder_id()) == stage.input.element);
  CHECK_FALSE(StageRunning(plan, "Files").drain_program.has_value());
}

TEST_CASE("a drain is refused by name if a source may never end and its SDK cannot truncate") {
  PipelineBuilder p;
  p.Splittable("Tail", p.Source("Files"));
  CHECK(CheckCanDrain(p.ToPlan()).ok());

  p.collection("Tail").set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  CHECK_THAT(std::string(CheckCanDrain(p.ToPlan()).message()), HasText("'Tail' may never end"));

  p.environment("sdk").add_capabilities(urn::kTruncateSized);
  CHECK(CheckCanDrain(p.ToPlan()).ok());
}

}  // namespace
}  // namespace joist::internal
