#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/model/packs.h"
#include "joist/plan/whole_windows.h"
#include "rewrite/rewrites.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

// Such a trigger would see one accumulator where the user expects it to see many elements.
bool CountsElements(const Trigger& trigger) {
  return trigger.kind == Trigger::Kind::kElementCount || trigger.kind == Trigger::Kind::kAlways ||
         std::any_of(trigger.children.begin(), trigger.children.end(), CountsElements);
}

// A CombineFn need not be able to merge an empty list of accumulators.
bool MayEmitEmptyGroups(const Windowing& windowing) {
  if (windowing.accumulation == Windowing::Accumulation::kAccumulating) return false;
  if (!windowing.emit_empty_on_time_pane && !windowing.emit_empty_final_pane) return false;
  const Trigger::Kind trigger = windowing.trigger.kind;
  const bool fires_once = windowing.allowed_lateness == Duration(0) &&
                          (trigger == Trigger::Kind::kDefault || trigger == Trigger::Kind::kNever);
  return !fires_once;
}

// SDKs differ in the timestamp that they give an accumulator, so the output's must not use it.
bool AllowsLifting(const Windowing& windowing) {
  return windowing.output_time == Windowing::OutputTime::kEndOfWindow &&
         !CountsElements(windowing.trigger) && !MayEmitEmptyGroups(windowing);
}

// The grouping of `combiner`, if it consists of that and one step that alone reads the groups.
// One that its SDK has lifted already does not.
std::optional<NodeId> FindGrouping(const PlanGraph& graph, const Wiring& wiring,
                                   const Combiner& combiner) {
  const Node& combine = graph.nodes[wiring.producer[combiner.output]];
  if (combine.urn != urn::kCombineGroupedValues && combine.urn != urn::kParDo) return std::nullopt;
  if (combine.outputs.size() != 1 || combine.output() != combiner.output) return std::nullopt;
  if (!combine.side_inputs.empty() || combine.is_stateful) return std::nullopt;

  const CollectionId groups = combine.input();
  const Node& grouping = graph.nodes[wiring.producer[groups]];
  if (grouping.kind != Node::Kind::kGroupByKey || grouping.retracting) return std::nullopt;
  if (wiring.readers[groups].size() != 1) return std::nullopt;
  if (combiner.input != groups && combiner.input != grouping.input()) return std::nullopt;
  return wiring.producer[groups];
}

// The coder names what a pack holds, so that an update which changes that is refused.
CoderSpec PacksOf(const CoderSpec& partials) {
  return KvOf({.urn = urn::kVarintCoder},
              WireCoder({.urn = urn::kPackCoder, .components = {partials}}));
}

class Lifter {
 public:
  Lifter(PlanGraph& graph, const Combiner& combiner, const Node& combine)
      : graph_(graph), combiner_(combiner), combine_(combine) {}

  // The steps that replace `grouping` and the combining step after it.
  std::vector<Node> Lift(Node grouping, bool packs) {
    const CollectionId values = grouping.input();
    const CollectionId groups = grouping.output();
    const CoderSpec partials =
        KvOf(graph_.collections[values].coders.element.components[0], combiner_.accumulator);
    const CoderSpec shuffled = packs ? PacksOf(partials) : partials;

    Node precombine =
        Step("Precombine", packs ? urn::kPrecombineIntoPacks : urn::kPrecombine, values);
    precombine.outputs = {{"out", graph_.AddCollection(precombine.label, values, shuffled)}};
    grouping.inputs.front().collection = precombine.output();
    graph_.collections[groups].coders.element = GroupsOf(shuffled);
    Node merge = Step("Merge", packs ? urn::kMergePacks : urn::kMergeAccumulators, groups);
    merge.outputs = {{"out", graph_.AddCollection(merge.label, groups, partials)}};
    Node extract = Step("Extract", urn::kExtractOutputs, merge.output());
    extract.outputs = combine_.outputs;
    return {std::move(precombine), std::move(grouping), std::move(merge), std::move(extract)};
  }

 private:
  Node Step(std::string_view name, urn::Urn step_urn, CollectionId input) {
    return {.label = graph_.LabelStep(combiner_.label, name),
            .urn = step_urn,
            .environment = combine_.environment,
            .origin = combiner_.label.id,
            .inputs = {{"in", input}}};
  }

  PlanGraph& graph_;
  const Combiner& combiner_;
  const Node& combine_;
};

}  // namespace

void LiftCombiners(PlanGraph& graph, const std::function<bool(const std::string&)>& can_pack) {
  if (graph.nodes.empty()) return;
  const Wiring wiring(graph);
  std::vector<std::optional<std::vector<Node>>> replacements(graph.nodes.size());
  for (const Combiner& combiner : std::exchange(graph.combiners, {})) {
    const std::optional<NodeId> grouping = FindGrouping(graph, wiring, combiner);
    if (!grouping || replacements[*grouping]) continue;
    const Windowing& windowing = graph.StrategyOf(graph.nodes[*grouping].input()).windowing;
    if (!AllowsLifting(windowing)) continue;
    const NodeId combine = wiring.producer[combiner.output];
    const bool packs = FiresWholeWindows(windowing) && can_pack(graph.nodes[combine].environment);
    replacements[*grouping] =
        Lifter(graph, combiner, graph.nodes[combine]).Lift(graph.nodes[*grouping], packs);
    replacements[combine].emplace();
  }

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (std::optional<std::vector<Node>>& steps = replacements[id]) {
      for (Node& step : *steps) graph.nodes.push_back(std::move(step));
    } else {
      graph.nodes.push_back(std::move(nodes[id]));
    }
  }
}

}  // namespace joist::internal
