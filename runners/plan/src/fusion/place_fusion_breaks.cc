#include <algorithm>
#include <string>
#include <vector>

#include "fusion/fusion.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// Each reader of a Flatten is connected to all that feed it, so nested Flattens could multiply the
// edges without limit. Past this many, one with several readers becomes a stage that relays.
constexpr size_t kMaxSharedRoutes = 64;

// Both steps of a splittable DoFn that prepare its restrictions wait for the same side inputs.
bool WaitsWithProducer(const Node& node, const Node& producer) {
  const auto is_same = [](const SidePort& a, const SidePort& b) {
    return a.collection == b.collection;
  };
  return node.urn == urn::kSplitAndSize && producer.urn == urn::kPairWithRestriction &&
         std::equal(node.side_inputs.begin(), node.side_inputs.end(), producer.side_inputs.begin(),
                    producer.side_inputs.end(), is_same);
}

// The runner must hold such a node's input: by key, to split it, or to replay it unchanged.
bool NeedsRunnerInput(const Node& node) {
  return node.is_stateful || node.urn == urn::kProcessSized || node.needs_stable_input;
}

class BreakPlacer {
 public:
  BreakPlacer(const PlanGraph& graph, bool fuse)
      : graph_(graph), wiring_(graph), fuse_(fuse), places_(graph.collections.size()) {}

  Break Place(const Node& node) {
    if (node.kind == Node::Kind::kSdk) return PlaceSdkNode(node);
    return node.is_routing() ? PlaceRoutingNode(node) : Break::kExclusive;
  }

 private:
  // Where a collection is produced.
  struct Location {
    std::string environment;  // For a step of the runner, that of the first reader to join it.
    int depth = 0;
    size_t routes = 1;  // The edges walked to find all that feed it.
  };

  Break PlaceRoutingNode(const Node& node) {
    size_t routes = 1;
    for (const Port& input : node.inputs) routes += places_[input.collection].routes;
    if (routes > kMaxSharedRoutes && wiring_.readers[node.output()].size() > 1) {
      return Break::kExclusive;
    }
    places_[node.output()].routes = routes;
    return Break::kNone;
  }

  Break PlaceSdkNode(const Node& node) {
    const Break placed = BreakBefore(node);
    Location& input = places_[node.input()];
    if (placed == Break::kNone) input.environment = node.environment;
    const Location output{.environment = node.environment,
                          .depth = placed == Break::kNone ? input.depth + 1 : 1};
    for (const Port& port : node.outputs) places_[port.collection] = output;
    return placed;
  }

  // Groups that go straight to their reader may be larger than memory. The grouping can do the
  // waiting if nothing else needs it, and if its input is already in its final windows.
  bool CanDelayGrouping(const Node& node, const Node& producer) const {
    return producer.kind == Node::Kind::kGroupByKey && wiring_.readers[node.input()].size() == 1 &&
           graph_.collections[producer.input()].is_bounded &&
           graph_.StrategyOf(producer.input()).windowing.merging == Windowing::Merging::kNone;
  }

  Break BreakBefore(const Node& node) const {
    const Node& producer = graph_.nodes[wiring_.producer[node.input()]];
    if (NeedsRunnerInput(node)) return Break::kExclusive;

    // Input waits for side inputs at the start of a stage. That also keeps a side input's producer
    // out of the stage of its reader.
    if (!node.side_inputs.empty() && !WaitsWithProducer(node, producer)) {
      return CanDelayGrouping(node, producer) ? Break::kNone : Break::kExclusive;
    }

    const bool follows_runner = producer.kind == Node::Kind::kImpulse ||
                                producer.kind == Node::Kind::kGroupByKey ||
                                producer.kind == Node::Kind::kDeduplicate;
    if (!fuse_) {
      const bool is_only_reader = wiring_.readers[node.input()].size() == 1;
      return follows_runner && is_only_reader ? Break::kNone : Break::kExclusive;
    }
    const Location& input = places_[node.input()];
    const bool is_same_sdk =
        input.environment == node.environment || (follows_runner && input.environment.empty());
    if (is_same_sdk && input.depth < kMaxFusedDepth) return Break::kNone;
    return node.side_inputs.empty() ? Break::kShared : Break::kExclusive;
  }

  const PlanGraph& graph_;
  const Wiring wiring_;
  const bool fuse_;
  std::vector<Location> places_;  // By collection.
};

}  // namespace

std::vector<Break> PlaceFusionBreaks(const PlanGraph& graph, bool fuse) {
  BreakPlacer placer(graph, fuse);
  std::vector<Break> breaks;
  breaks.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) breaks.push_back(placer.Place(node));
  return breaks;
}

}  // namespace joist::internal
