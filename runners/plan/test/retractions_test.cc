#include "joist/model/retractions.h"

#include <string>

#include "catch.h"
#include "pipeline_builder.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

using test::HasText;

// Marks the values of `input` as changes in windows of their own, NAME/Window, and groups them.
std::string GroupChanges(PipelineBuilder& p, const std::string& name, const std::string& input,
                         int64_t lateness = 0) {
  const CoderSpec changes = KvOf(kText, KvOf(kNumber, {.urn = urn::kBoolCoder}));
  const std::string windows = p.Window(name + "/Window", input, kInterval);
  p.strategy(windows).set_allowed_lateness(lateness);
  p.pipeline.add_requirements(urn::kRequiresRetractions);
  return p.Leaf(name, urn::kGroupChanges, {p.Map(name + "/Mark", windows, changes)},
                GroupsOf(changes));
}

TEST_CASE("a grouping of changes allows at least the lateness of those that feed it") {
  PipelineBuilder p;
  const std::string slow = p.Map("Sum", GroupChanges(p, "Slow", p.Source("Read"), 50));
  const std::string fast = p.Map("Max", GroupChanges(p, "Fast", "Read", 5));
  const std::string joined = GroupChanges(p, "Join", p.Flatten("Both", {fast, slow}), 10);
  GroupChanges(p, "Patient", p.Map("Match", joined), 70);
  p.Group("Plain", "Join/Mark");

  const Plan plan = p.ToPlan();
  const auto rules = [&](const std::string& name) { return StageRunning(plan, name).windowing; };
  CHECK(rules("Fast").allowed_lateness == Duration(5));
  CHECK(rules("Join").allowed_lateness == Duration(50));
  CHECK(rules("Patient").allowed_lateness == Duration(70));
  CHECK(rules("Join").accumulation == Windowing::Accumulation::kRetracting);
  CHECK(rules("Plain").allowed_lateness == Duration(10));
  CHECK(rules("Plain").accumulation == Windowing::Accumulation::kDiscarding);
}

TEST_CASE("a combiner is not lifted above a grouping of changes") {
  PipelineBuilder p;
  const CoderSpec changes = KvOf(kText, KvOf(kNumber, {.urn = urn::kBoolCoder}));
  p.CombinePerKey("Max", p.Source("Read", changes));
  p.transform("Max/Group").mutable_spec()->set_urn(urn::kGroupChanges);
  CHECK(StageRunning(p.ToPlan(), "Max/Group").input.element == changes);
}

TEST_CASE("groups that are declared to be changes are not taken for them") {
  PipelineBuilder p;
  const CoderSpec changes = KvOf(kText, KvOf(kNumber, {.urn = urn::kBoolCoder}));
  const std::string groups = p.Group("First", p.Source("Read"));
  p.collection(groups).set_coder_id(p.CoderId(changes));
  p.Leaf("Second", urn::kGroupChanges, {groups}, GroupsOf(changes));

  CHECK_THAT(ValidatePipeline(p.pipeline).ToString(), HasText("a value and a bool"));
}

TEST_CASE("a grouping of changes that could not net out is refused") {
  PipelineBuilder p;
  GroupChanges(p, "Group", p.Source("Read"));
  std::string fix;
  SECTION("values that are not changes") {
    p.collection("Group/Mark").set_coder_id(p.CoderId(kPairs));
    fix = "a value and a bool";
  }
  SECTION("windows that only the SDK can merge") {
    p.strategy("Group/Window").set_merge_status(pipeline_pb::MergeStatus::NEEDS_MERGE);
    fix = "Use Sessions";
  }
  SECTION("timestamps that depend on the firings") {
    p.strategy("Group/Window").set_output_time(pipeline_pb::OutputTime::EARLIEST_IN_PANE);
    fix = "Leave the output time";
  }
  CHECK_THAT(ValidatePipeline(p.pipeline).ToString(), HasText("'Group'") && HasText(fix));
}

}  // namespace
}  // namespace joist::internal
