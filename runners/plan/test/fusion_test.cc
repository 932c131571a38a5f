#include "fusion/fusion.h"

#include <set>
#include <string>

#include "catch.h"
#include "fusion/rounds.h"
#include "pipeline_builder.h"
#include "rewrite/rewrites.h"

namespace joist::internal {
namespace {

// Runs the fusion passes one at a time.
struct Fusion {
  explicit Fusion(const PipelineBuilder& p, bool fuse = true) : graph(p.ToGraph()) {
    ExpandSplittables(graph);
    breaks = PlaceFusionBreaks(graph, fuse);
    stages = FuseConsumers(graph, breaks);
  }

  Fusion& Siblings() {
    FuseSiblings(stages);
    return *this;
  }

  Fusion& Sink() {
    ConnectStages(graph, stages);
    SinkFlattens(graph, stages);
    return *this;
  }

  Break BreakAt(const std::string& name) const {
    return breaks[static_cast<size_t>(&NodeNamed(graph, name) - graph.nodes.data())];
  }

  // For each stage that has any, the names of the SDK's transforms.
  Names Programs() const {
    Names programs;
    for (const FusedStage& stage : stages) {
      std::string names;
      for (const NodeId node : stage.nodes) names += " " + graph.nodes[node].label.name;
      if (!names.empty()) programs.push_back(names.substr(1));
    }
    return programs;
  }

  PlanGraph graph;
  std::vector<Break> breaks;
  std::vector<FusedStage> stages;
};

// The collections that pass through the runner, once for each stage that reads them.
std::multiset<std::string> Transfers(const Plan& plan) {
  std::multiset<std::string> transfers;
  for (const Stage& stage : plan.stages) {
    for (const StageOutput& output : stage.outputs) {
      for (size_t i = 0; i < output.destinations.size(); ++i) transfers.insert(output.collection);
    }
  }
  return transfers;
}

TEST_CASE("a break comes before each transform whose input the runner must hold") {
  PipelineBuilder p;
  const std::string input = p.Source("Read");
  p.Map("Plain", input);
  p.Stateful("Stateful", input);
  p.Map("Sided", input, kPairs, {"Plain"});
  p.Splittable("Split", input, {"Plain"});
  p.EditParDo(p.Map("Stable", input), [](auto& pardo) { pardo.set_requires_stable_input(true); });
  p.MoveTo("other", p.Map("Foreign", input));
  p.Map("Shuffled", p.Reshuffle("Shuffle", input));

  const Fusion fusion(p);

  for (const char* name : {"Read", "Plain", "Split/SplitAndSize", "Shuffle"}) {
    CHECK(fusion.BreakAt(name) == Break::kNone);
  }
  for (const char* name : {"Stateful", "Sided", "Split/PairWithRestriction", "Split", "Stable"}) {
    CHECK(fusion.BreakAt(name) == Break::kExclusive);
  }
  for (const char* name : {"Foreign", "Shuffled"}) CHECK(fusion.BreakAt(name) == Break::kShared);
}

TEST_CASE("a long chain is cut before it exhausts a harness's stack") {
  PipelineBuilder p;
  std::string last = p.Impulse("Start");
  for (int i = 0; i < 2 * kMaxFusedDepth + 1; ++i) last = p.Map("Map" + std::to_string(i), last);
  CHECK(Fusion(p).stages.size() == 3);
}

TEST_CASE("consumers join their producer's stage") {
  PipelineBuilder p;
  p.Map("B", p.Source("A"));
  p.Map("E", p.Stateful("D", p.Map("C", p.Group("Group", "A"))));
  CHECK(Fusion(p).Programs() == Names{"A B", "C", "D E"});
  CHECK(Fusion(p, /*fuse=*/false).Siblings().Programs() == Names{"A", "B", "C", "D", "E"});
}

TEST_CASE("a grouping waits for the side inputs of its only reader, so groups are not stored") {
  PipelineBuilder p;
  const std::string groups = p.Group("Group", p.Source("Read"));
  p.Map("Write", groups, kPairs, {p.Source("Directory")});
  REQUIRE(p.ToPlan().stages.at(2).transform_names == Names{"Group", "Write"});

  SECTION("not with a second reader") { p.Map("Count", groups); }
  SECTION("not in windows that merge") {
    p.strategy("global").set_merge_status(pipeline_pb::MergeStatus::NEEDS_MERGE);
    p.strategy("global").set_environment_id("sdk");
  }
  SECTION("not in a stream") {
    p.strategy("global").mutable_trigger()->mutable_always();
    p.collection("Read").set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  }
  CHECK(Fusion(p).BreakAt("Write") == Break::kExclusive);
}

TEST_CASE("siblings share a stage only in one environment, and only without side inputs") {
  PipelineBuilder p;
  const std::string input = p.Reshuffle("Shuffle", p.Source("Read"));
  p.Map("A2", p.Map("A", input));
  p.MoveTo("other", p.Map("Foreign", input));
  p.Map("Sided", input, kPairs, {"A2"});
  p.Map("B", input);
  CHECK(Fusion(p).Programs() == Names{"Read", "A A2", "Foreign", "Sided", "B"});
  CHECK(Fusion(p).Siblings().Programs() == Names{"Read", "A A2 B", "Foreign", "Sided"});
}

TEST_CASE("what follows a Flatten is copied into each stage that feeds it") {
  PipelineBuilder p;
  const std::string a = p.Source("A");
  const std::string b = p.Source("B");
  SECTION("two stages") {
    p.Map("G", p.Map("F", p.Flatten("All", {a, b})));
    CHECK(Fusion(p).Sink().Programs() == Names{"A All F G", "B All F G"});
  }
  SECTION("once, if a stage has two of its inputs") {
    p.Map("F", p.Flatten("All", {a, p.Map("A2", a)}));
    CHECK(Fusion(p).Sink().Programs() == Names{"A A2 All F", "B"});
  }
  SECTION("through a second Flatten") {
    p.Map("G", p.Flatten("Outer", {p.Map("F", p.Flatten("All", {a, b})), b}));
    CHECK(Fusion(p).Sink().Programs() == Names{"A All F Outer G", "B All F Outer G"});
  }
  SECTION("but not past a Reshuffle") {
    p.Map("F", p.Flatten("All", {a, p.Reshuffle("Shuffle", b)}));
    CHECK(Fusion(p).Sink().Programs() == Names{"A All F", "B", "F"});
  }
  SECTION("nor into another environment") {
    p.MoveTo("other", b);
    p.Map("F", p.Flatten("All", {a, b}));
    CHECK(Fusion(p).Sink().Programs() == Names{"A All F", "B", "F"});
  }
  SECTION("nor if it has state or restrictions") {
    p.Stateful("State", p.Flatten("All", {a, b}));
    p.Splittable("S", "All");
    const std::string prepare = " All S/PairWithRestriction S/SplitAndSize";
    CHECK(Fusion(p).Sink().Programs() == Names{"A" + prepare, "B" + prepare, "State", "S"});
  }
}

TEST_CASE("groupings that one stage feeds are one round") {
  PipelineBuilder p;
  const std::string shared = p.Source("Shared");
  p.Group("ByUser", p.Map("KeyUser", shared));
  p.Group("ByItem", p.Flatten("Items", {p.Map("KeyItem", shared), p.Source("More")}));
  p.Stateful("Audit", shared);
  p.Group("Apart", p.Source("Alone"));

  const Plan plan = p.ToPlan();
  const std::vector<Round> rounds = ListRounds(plan);

  const auto id = [&](const std::string& name) { return StageRunning(plan, name).id; };
  REQUIRE(rounds.size() == 2);
  CHECK(rounds[0].input_channels == std::vector{id("Shared"), id("More")});
  CHECK(rounds[0].output_channels == std::vector{id("ByUser"), id("ByItem")});
  REQUIRE(rounds[0].pass_through_channels.size() == 1);
  const Round::PassThrough channel = rounds[0].pass_through_channels[0];
  CHECK(plan.stages[channel.stage].outputs[channel.output].collection == "Shared.out");
  CHECK(rounds[1].output_channels == std::vector{id("Apart")});
  CHECK(ListRounds(p.ToPlan(Optimization::kFusion)).size() == 3);
}

TEST_CASE("a grouping joins a later relative's round, unless that relative waits for it") {
  PipelineBuilder p;
  const std::string shared = p.Source("Shared");
  p.Group("Free", shared);
  p.Group("Join", p.Flatten("Both", {shared, p.Map("Sum", p.Group("Needed", shared))}));
  const Plan plan = p.ToPlan();
  CHECK(StageRunning(plan, "Needed").round == 1);
  CHECK(StageRunning(plan, "Free").round == 2);
  CHECK(StageRunning(plan, "Join").round == 2);
}

TEST_CASE("the FlumeJava example becomes two rounds that move only what they shuffle") {
  const Plan plan = FlumeJavaExample().ToPlan();
  const std::vector<Round> rounds = ListRounds(plan);

  REQUIRE(rounds.size() == 2);
  CHECK(rounds[0].input_channels == std::vector{StageRunning(plan, "Input4").id});
  CHECK(rounds[0].output_channels == std::vector{StageRunning(plan, "E").id});
  CHECK(rounds[1].input_channels ==
        std::vector{StageRunning(plan, "Output1").id, StageRunning(plan, "B").id,
                    StageRunning(plan, "C").id, StageRunning(plan, "E").id});
  CHECK(rounds[1].output_channels == std::vector{StageRunning(plan, "Output2").id});
  CHECK(plan.stages.size() == 6);
  CHECK(Transfers(plan) == std::multiset<std::string>{"Count/Precombine.out", "Join/Tag1.out",
                                                      "Join/Tag2.out", "Join/Tag2.out",
                                                      "Join/Tag3.out"});
}

TEST_CASE("the lower levels move more of the FlumeJava example through the runner") {
  const PipelineBuilder p = FlumeJavaExample();
  CHECK(Transfers(p.ToPlan(Optimization::kFusion)) ==
        std::multiset<std::string>{"B.out", "C.out", "Count/Precombine.out", "Join/Tag1.out",
                                   "Join/Tag2.out", "Join/Tag3.out"});
  CHECK(Transfers(p.ToPlan(Optimization::kOff)) ==
        std::multiset<std::string>{"Input1.out", "Input2.out", "Input3.out", "Input4.out", "A.out",
                                   "A.out", "B.out", "C.out", "D.out", "Pair.out",
                                   "Count/Combine.out", "E.out", "Join/Tag1.out", "Join/Tag2.out",
                                   "Join/Tag3.out", "Join/Untag.out", "F.out"});
}

TEST_CASE("the plan of nested Flattens grows in proportion to the pipeline") {
  constexpr size_t kLevels = 500;
  const bool is_mapped = GENERATE(false, true);
  PipelineBuilder p;
  std::string last = p.Source("Read");
  for (size_t i = 0; i < kLevels; ++i) {
    const std::string level = std::to_string(i);
    last = p.Flatten("Flatten" + level, {last, is_mapped ? p.Source("Read" + level) : last});
    if (is_mapped) last = p.Map("Map" + level, last);
  }
  p.Stateful("Count", last);

  const Plan plan = p.ToPlan();

  size_t size = Transfers(plan).size();
  for (const Stage& stage : plan.stages) size += stage.transform_names.size();
  CHECK(size < 40 * kLevels);
}

TEST_CASE("composites may nest deeper than the stack") {
  PipelineBuilder p;
  p.Impulse("Start");
  for (int i = 0; i < 50'000; ++i) p.Enclose(std::to_string(i), "", 1);
  CHECK(p.ToPlan().stages.size() == 1);
}

}  // namespace
}  // namespace joist::internal
