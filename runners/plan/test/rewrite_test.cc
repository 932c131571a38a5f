#include <string>

#include "catch.h"
#include "joist/model/compact_values.h"
#include "joist/model/packs.h"
#include "pipeline_builder.h"
#include "rewrite/rewrites.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

Names NamesOf(const PlanGraph& graph) {
  Names names;
  for (const Node& node : graph.nodes) names.push_back(node.label.name);
  return names;
}

const CoderSpec& InputCoder(const PlanGraph& graph, const std::string& name) {
  return graph.collections[NodeNamed(graph, name).input()].coders.element;
}

bool IsLifted(const PipelineBuilder& p) {
  PlanGraph graph = p.ToGraph();
  const Names before = NamesOf(graph);
  LiftCombiners(graph, [](const std::string& /*environment*/) { return false; });
  return NamesOf(graph) != before;
}

PlanGraph Aligned(const PipelineBuilder& p) {
  PlanGraph graph = p.ToGraph();
  REQUIRE(AlignCoders(graph).ok());
  return graph;
}

TEST_CASE("reading keeps the primitives, in an order in which they can run") {
  PipelineBuilder p;
  p.Map("Shuffle/Ungroup", p.Group("Shuffle/Group", p.Source("Read")));
  pipeline_pb::PTransform& shuffle = p.Enclose("Shuffle", urn::kRedistributeByKey, 2);
  (*shuffle.mutable_inputs())["in"] = "Read";
  (*shuffle.mutable_outputs())["out"] = "Shuffle/Ungroup";
  p.Leaf("Identity", "sdk:transform:empty", {"Read"}, kPairs);
  (*p.transform("Identity").mutable_outputs())["out"] = "Read";
  p.Map("Outer/Write", "Shuffle/Ungroup");
  p.Enclose("Outer", "sdk:transform:unknown", 1);
  p.pipeline.mutable_root_transform_ids()->SwapElements(0, 4);

  const PlanGraph graph = p.ToGraph();

  CHECK(NamesOf(graph) == Names{"Read/Start", "Read", "Shuffle", "Outer/Write"});
  CHECK(NodeNamed(graph, "Shuffle").kind == Node::Kind::kReshuffle);
}

TEST_CASE("a splittable DoFn becomes three steps that keep its side inputs") {
  PipelineBuilder p;
  const std::string files = p.Source("Files", kText);
  p.Splittable("Read", files, {files});
  PlanGraph graph = p.ToGraph();

  ExpandSplittables(graph);

  CHECK(NamesOf(graph) ==
        Names{"Files/Start", "Files", "Read/PairWithRestriction", "Read/SplitAndSize", "Read"});
  CHECK(InputCoder(graph, "Read/SplitAndSize") == KvOf(kText, kOpaque));
  CHECK(InputCoder(graph, "Read") == KvOf(KvOf(kText, kOpaque), {.urn = urn::kDoubleCoder}));
  CHECK(NodeNamed(graph, "Read").urn == urn::kProcessSized);
  CHECK(NodeNamed(graph, "Read").label.id == "Read");
  for (NodeId id = 2; id < 5; ++id) CHECK(graph.nodes[id].side_inputs.size() == 1);
}

TEST_CASE("a new step never takes the id of a user's transform") {
  PipelineBuilder p;
  p.Splittable("Read", p.Source("Read/SplitAndSize"));
  PlanGraph graph = p.ToGraph();
  ExpandSplittables(graph);
  CHECK(graph.nodes[3].urn == urn::kSplitAndSize);
  CHECK(graph.nodes[3].label.id != "Read/SplitAndSize");
}

TEST_CASE("a lifted combiner shuffles accumulators") {
  PipelineBuilder p;
  p.Map("Write", p.CombinePerKey("Sum", p.Source("Read")));
  SECTION("when a leaf combines") {}
  SECTION("when a DoFn combines, as in Python and Java") {
    p.transform("Sum/Combine").mutable_spec()->set_urn(urn::kParDo);
    p.transform("Sum/Combine").mutable_spec()->clear_payload();
  }
  PlanGraph graph = p.ToGraph();

  LiftCombiners(graph, [](const std::string& /*environment*/) { return false; });

  CHECK(NamesOf(graph) == Names{"Read/Start", "Read", "Sum/Precombine", "Sum/Group", "Sum/Merge",
                                "Sum/Extract", "Write"});
  CHECK(InputCoder(graph, "Sum/Group") == KvOf(kText, kOpaque));
  CHECK(InputCoder(graph, "Sum/Merge") == KvOf(kText, IterableOf(kOpaque)));
  CHECK(NodeNamed(graph, "Sum/Extract").output() == NodeNamed(graph, "Write").input());
}

TEST_CASE("a combiner stays as it is where lifting could change the result") {
  PipelineBuilder p;
  p.CombinePerKey("Sum", p.Source("Read"));
  pipeline_pb::WindowingStrategy& strategy = p.strategy("global");
  strategy.set_accumulation_mode(pipeline_pb::AccumulationMode::ACCUMULATING);
  pipeline_pb::Trigger& early =
      *strategy.mutable_trigger()->mutable_after_end_of_window()->mutable_early_firings();
  early.mutable_after_processing_time();
  REQUIRE(IsLifted(p));

  SECTION("a trigger counts") { early.mutable_element_count()->set_element_count(3); }
  SECTION("a trigger fires for each element") { early.mutable_always(); }
  SECTION("timestamps are combined") {
    strategy.set_output_time(pipeline_pb::OutputTime::LATEST_IN_PANE);
  }
  SECTION("a pane may be empty") {
    strategy.set_accumulation_mode(pipeline_pb::AccumulationMode::DISCARDING);
  }
  SECTION("the groups have another reader") { p.Map("Peek", "Sum/Group"); }
  SECTION("its SDK has lifted it") {
    p.transform("Sum/Combine").mutable_spec()->set_urn(urn::kMergeAccumulators);
  }
  CHECK_FALSE(IsLifted(p));
}

TEST_CASE("groups have the coders of the grouping's input, whatever the pipeline declares") {
  PipelineBuilder p;
  p.Map("Sum", p.Leaf("Group", urn::kGroupByKey, {p.Source("Read")}, kOpaque));
  CHECK(InputCoder(Aligned(p), "Sum") == KvOf(kText, IterableOf(kNumber)));
}

TEST_CASE("only the inputs of a Flatten that have another coder are transcoded") {
  PipelineBuilder p;
  const std::string groups = p.Group("Group", p.Source("Pairs"));
  p.Map("Other", groups);
  p.MoveTo("reader",
           p.Map("Write", p.Flatten("Both", {p.Source("Any", kOpaque), groups}, kOpaque)));

  const PlanGraph graph = Aligned(p);

  const Node& transcoder = NodeNamed(graph, "Both/Transcode/i1");
  CHECK(graph.nodes.size() == p.ToGraph().nodes.size() + 1);
  CHECK(transcoder.environment == "reader");  // It alone is known to have the opaque coder.
  CHECK(graph.collections[transcoder.output()].coders.element == kOpaque);
  CHECK(NodeNamed(graph, "Both").inputs[1].collection == transcoder.output());
  CHECK(InputCoder(graph, "Other") == KvOf(kText, IterableOf(kNumber)));
}

TEST_CASE("a producer transcodes to a standard coder itself") {
  PipelineBuilder p;
  p.MoveTo("reader", p.Leaf("Shuffle", urn::kReshuffle, {p.Source("Any", kOpaque)}, kPairs));
  CHECK(NodeNamed(Aligned(p), "Shuffle/Transcode/i0").environment == "sdk");
}

TEST_CASE("a TestStream's elements are transcoded if its output has another coder") {
  PipelineBuilder p;
  pipeline_pb::TestStreamPayload payload;
  payload.set_coder_id(p.CoderId(kOpaque));
  p.Stateful("Count", p.TestStream("Events", payload, kPairs));
  const PlanGraph graph = Aligned(p);
  CHECK(InputCoder(graph, "Events/Transcode/out") == Prefixed(kOpaque));
  CHECK(InputCoder(graph, "Count") == kPairs);
}

TEST_CASE("a length prefix goes around each part that the runner cannot parse") {
  const CoderSpec row{.urn = urn::kRowCoder};
  const CoderSpec tuple{.urn = "sdk:coder:tuple", .components = {kText, kOpaque}};
  const CoderSpec short_pair{.urn = urn::kKvCoder, .components = {kText}};
  CHECK(WireCoder(kPairs) == kPairs);
  CHECK(WireCoder(KvOf(row, IterableOf(tuple))) ==
        KvOf(Prefixed(row), IterableOf(Prefixed(tuple))));
  CHECK(WireCoder(Prefixed(KvOf(kText, kOpaque))) == Prefixed(KvOf(kText, kOpaque)));
  CHECK(WireCoder(short_pair) == Prefixed(short_pair));
}

TEST_CASE("an unknown window is sent behind its end") {
  const CoderSpec custom{.urn = urn::kCustomWindowCoder, .components = {Prefixed(kOpaque)}};
  CHECK(WireWindowCoder(kInterval) == kInterval);
  CHECK(WireWindowCoder(kOpaque) == custom);
  CHECK(WireWindowCoder({.urn = urn::kCustomWindowCoder, .components = {kOpaque}}) == custom);
}

TEST_CASE("values in the outer context become nested ones") {
  const auto nest = [](const CoderSpec& coder, const std::string& value) {
    ByteWriter out;
    const bool is_valid = PutOuterValue(out, coder, WireCoderForOuterValues(coder), value);
    return is_valid ? out.Release() : "malformed";
  };
  CHECK(nest(kText, "xyz") == "\3xyz");
  CHECK(nest(kNumber, "\5") == "\5");
  CHECK(nest(KvOf(kText, kText), "\1kxy") == "\1k\2xy");
  CHECK(nest({.urn = urn::kNullableCoder, .components = {kText}}, "\1xy") == "\1\2xy");
  CHECK(nest(KvOf(kOpaque, kText), "wxyz") == "\4wxyz");
  CHECK(nest(kPairs, "\7k") == "malformed");
  CHECK(nest(kNumber, "\5\5") == "malformed");
}

TEST_CASE("accumulators travel in packs only where whole windows fire, in an SDK that offers it") {
  PipelineBuilder p;
  p.CombinePerKey("Sum", p.Source("Read"));
  const auto packs = [&](Optimization optimization) {
    const Plan plan = p.ToPlan(optimization);
    return plan.stages.back().input.element.components.at(0) == kNumber;
  };
  CHECK_FALSE(packs(Optimization::kFull));
  p.environment("sdk").add_capabilities(urn::kMergePacks);
  CHECK(packs(Optimization::kFull));
  CHECK_FALSE(packs(Optimization::kFusion));
  p.strategy("global").set_allowed_lateness(1);
  CHECK_FALSE(packs(Optimization::kFull));
}

TEST_CASE("compact chunks are asked of an SDK that offers them, for groupings alone") {
  PipelineBuilder p;
  p.Group("Group", p.Source("Read"));
  const auto key_groups_asked = [&] {
    const Plan plan = p.ToPlan();
    const Stage& stage = StageRunning(plan, "Read");
    const auto sink = DescriptorOf(stage.program).transforms().at(stage.program->sink_ids.at(0));
    const auto asked = sink.annotations().find(urn::kCompactChunks);
    return asked == sink.annotations().end() ? "" : asked->second;
  };
  CHECK(key_groups_asked().empty());
  p.environment("sdk").add_capabilities(urn::kCompactChunks);
  CHECK(key_groups_asked() == "512");
  p.Stateful("Keep", "Read");
  CHECK(key_groups_asked().empty());
}

}  // namespace
}  // namespace joist::internal
