#include <string>

#include "catch.h"
#include "pipeline_builder.h"

namespace joist::internal {
namespace {

using test::HasText;

std::string Refusal(const PipelineBuilder& p) {
  const absl::Status status = ValidatePipeline(p.pipeline);
  CHECK(status.code() == absl::StatusCode::kInvalidArgument);
  CHECK(MakePlan(p.pipeline).status() == status);
  return std::string(status.message());
}

TEST_CASE("an id that leads nowhere is refused, with the transform that uses it") {
  PipelineBuilder p;
  p.Map("Parse", p.Source("Read"));
  SECTION("a subtransform") {
    p.transform("Parse").mutable_spec()->clear_urn();
    p.transform("Parse").add_subtransforms("lost");
  }
  SECTION("an input") { (*p.transform("Parse").mutable_inputs())["i0"] = "lost"; }
  SECTION("an environment") { p.transform("Parse").set_environment_id("lost"); }
  SECTION("a coder") { p.collection("Parse").set_coder_id("lost"); }
  SECTION("a windowing strategy") { p.collection("Parse").set_windowing_strategy_id("lost"); }
  SECTION("a restriction coder") {
    p.EditParDo("Parse", [](auto& payload) { payload.set_restriction_coder_id("lost"); });
  }
  CHECK_THAT(Refusal(p), HasText("'Parse'") && HasText("'lost'"));
}

TEST_CASE("a refusal says where the transform was applied") {
  PipelineBuilder p;
  p.Group("Group", p.Source("Read", kText));
  (*p.transform("Group").mutable_annotations())[std::string(urn::kAppliedAt)] = "main.cc:12";
  CHECK_THAT(Refusal(p), HasText("'Group' (main.cc:12) groups by key") && HasText("WithKeys"));
}

TEST_CASE("a graph that is not a DAG with one producer for each collection is refused") {
  PipelineBuilder p;
  p.Map("After", p.Map("Second", p.Map("First", p.Source("Read"))));
  SECTION("a cycle, named by a transform on it") {
    (*p.transform("First").mutable_inputs())["i0"] = "Second";
    p.pipeline.mutable_root_transform_ids()->SwapElements(0, 4);
    CHECK_THAT(Refusal(p), HasText("own output") && (HasText("'First'") || HasText("'Second'")));
  }
  SECTION("two producers") {
    (*p.transform("After").mutable_outputs())["out"] = "First";
    CHECK_THAT(Refusal(p), HasText("'After' produces 'First.out', and so does 'First'"));
  }
  SECTION("no producer") {
    p.pipeline.mutable_root_transform_ids()->DeleteSubrange(2, 1);
    CHECK_THAT(Refusal(p), HasText("'Second' reads 'First.out', which no transform produces"));
  }
  SECTION("a composite within itself") {
    p.Enclose("Loop", "", 2).add_subtransforms("Loop");
    CHECK_THAT(Refusal(p), HasText("'Loop' contains the transform 'Loop'"));
  }
  SECTION("a coder within itself") {
    (*p.components().mutable_coders())["loop"].add_component_coder_ids("loop");
    p.collection("After").set_coder_id("loop");
    CHECK_THAT(Refusal(p), HasText("'After'") && HasText("contains itself"));
  }
}

TEST_CASE("a malformed transform is refused") {
  PipelineBuilder p;
  const std::string input = p.Source("Read");
  SECTION("a grouping of two inputs") { p.Leaf("Bad", urn::kGroupByKey, {input, input}, kPairs); }
  SECTION("a DoFn with no input") { p.transform(p.Map("Bad", input)).clear_inputs(); }
  SECTION("an Impulse of pairs") { p.Group("Group", p.Leaf("Bad", urn::kImpulse, {}, kPairs)); }
  SECTION("a damaged payload") {
    p.transform(p.Map("Bad", input)).mutable_spec()->set_payload("\xff");
  }
  SECTION("a side input with no collection") {
    p.transform(p.Map("Bad", input, kPairs, {input})).mutable_inputs()->erase("side0");
  }
  SECTION("an incomplete trigger") {
    p.strategy(p.Window("Bad", input, kGlobal)).mutable_trigger()->mutable_repeat();
  }
  CHECK_THAT(Refusal(p), HasText("'Bad'"));
}

TEST_CASE("only requirements that Joist meets are accepted") {
  PipelineBuilder p;
  p.pipeline.add_requirements(urn::kRequiresStateful);
  CHECK(ValidatePipeline(p.pipeline).ok());
  p.pipeline.add_requirements("beam:requirement:telepathy:v1");
  CHECK_THAT(Refusal(p), HasText("telepathy"));
}

TEST_CASE("an unknown leaf needs an SDK to run it") {
  PipelineBuilder p;
  p.Leaf("Custom", "sdk:transform:custom", {p.Source("Read")}, kText);
  CHECK_THAT(Refusal(p), HasText("'Custom'") && HasText("environment"));
  p.MoveTo("sdk", "Custom");
  CHECK(ValidatePipeline(p.pipeline).ok());
  p.transform("Custom").mutable_spec()->set_urn("beam:runner:executable_stage:v1");
  CHECK_THAT(Refusal(p), HasText("pre_optimize"));
  p.transform("Custom").mutable_spec()->set_urn("beam:transform:pickled_python:v1");
  CHECK_THAT(Refusal(p), HasText("expand()"));
}

TEST_CASE("keyed work on input without keys is refused") {
  PipelineBuilder p;
  const std::string lines = p.Source("Read", kText);
  SECTION("grouping") { p.Group("Keyed", lines); }
  SECTION("state") { p.Stateful("Keyed", lines); }
  SECTION("a multimap side input") {
    p.EditParDo(p.Map("Keyed", lines, kText, {lines}), [](pipeline_pb::ParDoPayload& payload) {
      pipeline_pb::SideInput& side = payload.mutable_side_inputs()->at("side0");
      side.mutable_access_pattern()->set_urn(urn::kMultimapSideInput);
    });
  }
  CHECK_THAT(Refusal(p), HasText("'Keyed'") && HasText("'Read.out' does not hold key-value"));
}

TEST_CASE("a standard window coder with components is refused") {
  PipelineBuilder p;
  const std::string coder = GENERATE(urn::kGlobalWindowCoder, urn::kIntervalWindowCoder);
  p.Group("Group", p.Window("Window", p.Source("Read"), {.urn = coder, .components = {kText}}));
  CHECK_THAT(Refusal(p), HasText("'Window'") && HasText("components that it cannot have"));
}

TEST_CASE("grouping in retracting mode is refused") {
  PipelineBuilder p;
  p.Group("Group", p.Source("Read"));
  p.strategy("global").set_accumulation_mode(pipeline_pb::AccumulationMode::RETRACTING);
  CHECK_THAT(Refusal(p), HasText("'Group'") && HasText("retracting"));
}

TEST_CASE("state is refused in windows that have yet to merge") {
  PipelineBuilder p;
  const std::string sessions = p.Window("Sessions", p.Source("Read"), kInterval);
  p.strategy(sessions).set_merge_status(pipeline_pb::MergeStatus::NEEDS_MERGE);
  p.Stateful("Late", p.Map("Sum", p.Group("Group", sessions)));
  CHECK(ValidatePipeline(p.pipeline).ok());
  p.Stateful("Early", sessions);
  CHECK_THAT(Refusal(p), HasText("'Early' keeps state in windows that merge"));
}

TEST_CASE("a Flatten needs one kind of window, but not one window function") {
  PipelineBuilder p;
  const std::string global = p.Source("Read");
  const std::string hours = p.Window("Hours", global, kInterval);
  p.Flatten("Alike", {hours, p.Window("Days", global, kInterval)});
  CHECK(ValidatePipeline(p.pipeline).ok());
  p.Flatten("Unlike", {hours, global});
  CHECK_THAT(Refusal(p), HasText("'Unlike' reads 'Read.out'") && HasText("WindowInto"));
}

TEST_CASE("a grouping that would never emit is refused") {
  PipelineBuilder p;
  p.Group("Group", p.Splittable("Poll", p.Impulse("Start")));
  p.collection("Poll").set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  CHECK_THAT(Refusal(p), HasText("'Group'") && HasText("never emit"));
  p.strategy("global").mutable_trigger()->mutable_always();
  CHECK(ValidatePipeline(p.pipeline).ok());
}

TEST_CASE("a TestStream ends, so it may be grouped in the global window") {
  PipelineBuilder p;
  pipeline_pb::TestStreamPayload payload;
  payload.set_coder_id(p.CoderId(kPairs));
  p.Group("Group", p.Map("Parse", p.TestStream("Events", payload, kPairs)));
  p.collection("Parse").set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  CHECK(ValidatePipeline(p.pipeline).ok());
}

TEST_CASE("only a directory that is marked as temporary is scheduled for removal") {
  PipelineBuilder p;
  p.Source("Write/Files");
  std::string& path =
      (*p.Enclose("Write", "", 2).mutable_annotations())[std::string(urn::kTemporaryDirectory)];
  path = "/data/.joist-temp-1";
  CHECK(p.ToPlan().temporary_directories == Names{"/data/.joist-temp-1"});

  path = GENERATE(as<std::string>(), "", "/", "/data", ".joist-temp-1", "/.joist-temp-1/..",
                  "/.joist-temp-1/", "/.joist-temp-1/data", std::string("/a\0/.joist-temp-1", 17));
  CHECK_THAT(Refusal(p), HasText("'Write' asks for"));
}

}  // namespace
}  // namespace joist::internal
