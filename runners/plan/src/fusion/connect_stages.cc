#include <optional>
#include <vector>

#include "fusion/fusion.h"

namespace joist::internal {
namespace {

class Router {
 public:
  Router(const PlanGraph& graph, const std::vector<FusedStage>& stages)
      : graph_(graph), wiring_(graph), homes_(graph.collections.size()) {
    for (StageId id = 0; id < stages.size(); ++id) {
      if (const std::optional<NodeId>& step = stages[id].runner_step) Settle(*step, id);
      for (const NodeId node : stages[id].nodes) Settle(node, id);
    }
  }

  // Appends a feed for each path by which the elements of `collection` arrive.
  void Trace(CollectionId collection, std::vector<StageFeed>& feeds) const {
    std::vector<StageFeed> pending = {{.collection = collection}};
    while (!pending.empty()) {
      StageFeed feed = pending.back();
      pending.pop_back();
      if (const std::optional<StageId>& home = homes_[feed.collection]) {
        feed.stage = *home;
        feeds.push_back(feed);
        continue;
      }
      const Node& routing = graph_.nodes[wiring_.producer[feed.collection]];
      feed.is_reshuffled |= routing.kind == Node::Kind::kReshuffle;
      for (auto input = routing.inputs.rbegin(); input != routing.inputs.rend(); ++input) {
        feed.collection = input->collection;
        pending.push_back(feed);
      }
    }
  }

 private:
  void Settle(NodeId node, StageId stage) {
    for (const Port& output : graph_.nodes[node].outputs) homes_[output.collection] = stage;
  }

  const PlanGraph& graph_;
  const Wiring wiring_;
  std::vector<std::optional<StageId>> homes_;  // By collection. Empty if it is only routed.
};

}  // namespace

void ConnectStages(const PlanGraph& graph, std::vector<FusedStage>& stages) {
  const Router router(graph, stages);
  for (FusedStage& stage : stages) {
    if (stage.runner_step) {
      for (const Port& input : graph.nodes[*stage.runner_step].inputs) {
        router.Trace(input.collection, stage.feeds);
      }
    } else {
      router.Trace(stage.source, stage.feeds);
    }
    for (const NodeId node : stage.nodes) {
      for (const SidePort& side : graph.nodes[node].side_inputs) {
        router.Trace(side.collection, stage.side_feeds.emplace_back());
      }
    }
  }
}

}  // namespace joist::internal
