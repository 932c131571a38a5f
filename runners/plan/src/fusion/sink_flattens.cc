#include <map>
#include <set>
#include <utility>
#include <vector>

#include "fusion/fusion.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// Copies of copies grow quadratically, so the transforms and edges that sinking adds are limited.
constexpr size_t kFreeCopies = 1000;
constexpr size_t kCopiesPerNode = 4;

template <typename Visit>
void ForEachFeedList(FusedStage& stage, Visit&& visit) {
  visit(stage.feeds);
  for (std::vector<StageFeed>& feeds : stage.side_feeds) visit(feeds);
}

class Sinker {
 public:
  Sinker(PlanGraph& graph, std::vector<FusedStage>& stages)
      : graph_(graph),
        wiring_(graph),
        edges_out_(stages.size()),
        budget_(kFreeCopies + kCopiesPerNode * graph.nodes.size()) {
    for (FusedStage& stage : stages) {
      ForEachFeedList(stage, [&](const std::vector<StageFeed>& feeds) {
        for (const StageFeed& feed : feeds) ++edges_out_[feed.stage];
      });
    }
  }

  // Takes the stages in their order.
  void Add(FusedStage stage) {
    ForEachFeedList(stage, [&](std::vector<StageFeed>& feeds) { feeds = FromEveryCopy(feeds); });
    std::vector<StageId> copies;
    if (ReadsFlatten(stage)) copies = SinkIntoFeeders(stage, edges_out_[copies_.size()]);
    if (copies.empty() || !stage.feeds.empty()) {
      copies.push_back(stages_.size());
      stages_.push_back(std::move(stage));
    }
    copies_.push_back(std::move(copies));
  }

  std::vector<FusedStage> Finish() { return std::move(stages_); }

 private:
  // A stage with state, restrictions or side inputs is not shareable, and so is never copied.
  bool ReadsFlatten(const FusedStage& stage) const {
    return stage.is_shareable &&
           graph_.nodes[wiring_.producer[stage.source]].kind == Node::Kind::kFlatten;
  }

  std::vector<StageFeed> FromEveryCopy(const std::vector<StageFeed>& feeds) const {
    std::vector<StageFeed> moved;
    for (StageFeed feed : feeds) {
      for (const StageId copy : copies_[feed.stage]) {
        feed.stage = copy;
        moved.push_back(feed);
      }
    }
    return moved;
  }

  bool CanHost(const StageFeed& feed, const FusedStage& guest) const {
    const FusedStage& host = stages_[feed.stage];
    if (feed.is_reshuffled || host.depth + guest.depth >= kMaxFusedDepth) return false;
    if (!host.nodes.empty()) return host.environment == guest.environment;
    return host.kind == Stage::Kind::kImpulse || host.kind == Stage::Kind::kGrouping;
  }

  // Returns the stages that now run a copy of `stage`, and leaves it the feeds of all others.
  std::vector<StageId> SinkIntoFeeders(FusedStage& stage, size_t edges_out) {
    std::map<StageId, std::set<CollectionId>> inputs_by_host;
    std::vector<StageFeed> kept;
    for (const StageFeed& feed : stage.feeds) {
      // Not every harness can flatten a collection with itself.
      const bool is_sunk =
          CanHost(feed, stage) && inputs_by_host[feed.stage].insert(feed.collection).second;
      if (!is_sunk) kept.push_back(feed);
    }
    const size_t cost = inputs_by_host.size() * (stage.nodes.size() + edges_out);
    if (cost > budget_) return {};
    budget_ -= cost;

    stage.feeds = std::move(kept);
    std::vector<StageId> hosts;
    for (const auto& [host, inputs] : inputs_by_host) {
      CopyInto(stages_[host], stage, inputs);
      hosts.push_back(host);
    }
    return hosts;
  }

  // The host's SDK flattens its share of the inputs, so one copy serves them all, and every
  // transform keeps the id under which the user looks for its metrics.
  void CopyInto(FusedStage& host, const FusedStage& guest, const std::set<CollectionId>& inputs) {
    const Node& original = graph_.nodes[wiring_.producer[guest.source]];
    Node flatten{.label = original.label,
                 .urn = urn::kFlatten,
                 .environment = guest.environment,
                 .origin = original.origin,
                 .outputs = original.outputs};
    for (const CollectionId input : inputs) {
      flatten.inputs.push_back({Format("i{}", flatten.inputs.size()), input});
    }
    host.environment = guest.environment;
    host.depth += 1 + guest.depth;
    host.nodes.push_back(graph_.nodes.size());
    host.nodes.insert(host.nodes.end(), guest.nodes.begin(), guest.nodes.end());
    graph_.nodes.push_back(std::move(flatten));
  }

  PlanGraph& graph_;
  const Wiring wiring_;
  std::vector<FusedStage> stages_;

  // These two are indexed by a stage's former id.
  std::vector<size_t> edges_out_;
  std::vector<std::vector<StageId>> copies_;

  size_t budget_;
};

}  // namespace

void SinkFlattens(PlanGraph& graph, std::vector<FusedStage>& stages) {
  Sinker sinker(graph, stages);
  for (FusedStage& stage : stages) sinker.Add(std::move(stage));
  stages = sinker.Finish();
}

}  // namespace joist::internal
