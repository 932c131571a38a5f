#include <algorithm>
#include <utility>
#include <vector>

#include "fusion/fusion.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

Stage::Kind KindOfStageAt(const Node& head) {
  if (head.kind == Node::Kind::kImpulse) return Stage::Kind::kImpulse;
  if (head.kind == Node::Kind::kTestStream) return Stage::Kind::kTestStream;
  if (head.kind == Node::Kind::kGroupByKey) return Stage::Kind::kGrouping;
  if (head.is_stateful) return Stage::Kind::kStateful;
  return head.urn == urn::kProcessSized ? Stage::Kind::kSplittable : Stage::Kind::kElementWise;
}

FusedStage StartStage(const Node& head, NodeId id, Break placed) {
  FusedStage stage{.kind = KindOfStageAt(head), .is_shareable = placed == Break::kShared};
  if (head.kind == Node::Kind::kSdk) {
    stage.source = head.input();
  } else {
    stage.runner_step = id;
    stage.source = head.output();
  }
  return stage;
}

}  // namespace

std::vector<FusedStage> FuseConsumers(const PlanGraph& graph, const std::vector<Break>& breaks) {
  struct Home {
    StageId stage = 0;
    int depth = 0;
  };
  std::vector<Home> homes(graph.collections.size());
  std::vector<FusedStage> stages;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const bool starts_stage = breaks[id] != Break::kNone;
    if (node.is_routing() && !starts_stage) continue;

    Home home = starts_stage ? Home{.stage = stages.size()} : homes[node.input()];
    if (starts_stage) stages.push_back(StartStage(node, id, breaks[id]));
    if (!starts_stage && !node.side_inputs.empty() && stages[home.stage].nodes.empty()) {
      // The grouping now waits for side inputs, so it must come after their stages.
      stages.push_back(std::exchange(stages[home.stage], {}));
      home.stage = stages.size() - 1;
    }
    if (node.kind == Node::Kind::kSdk) {
      FusedStage& stage = stages[home.stage];
      stage.environment = node.environment;
      stage.nodes.push_back(id);
      ++home.depth;
      stage.depth = std::max(stage.depth, home.depth);
    }
    for (const Port& output : node.outputs) homes[output.collection] = home;
  }
  std::erase_if(stages,
                [](const FusedStage& stage) { return !stage.runner_step && stage.nodes.empty(); });
  return stages;
}

}  // namespace joist::internal
