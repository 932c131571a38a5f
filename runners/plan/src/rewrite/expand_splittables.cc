#include <string_view>
#include <utility>
#include <vector>

#include "rewrite/rewrites.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

// Puts a step between `process` and its input. It shares the DoFn and its side inputs.
Node InsertStepBefore(PlanGraph& graph, Node& process, std::string_view name, urn::Urn step_urn,
                      CoderSpec output_coder) {
  Node step = process;
  step.label = graph.LabelStep(process.label, name);
  step.urn = step_urn;
  step.needs_stable_input = false;
  const CollectionId output =
      graph.AddCollection(step.label, process.input(), std::move(output_coder));
  step.outputs = {{.tag = "out", .collection = output}};
  process.inputs.front().collection = output;
  return step;
}

}  // namespace

void ExpandSplittables(PlanGraph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.urn == urn::kParDo && node.restriction_coder) {
      const CoderSpec paired =
          KvOf(graph.collections[node.input()].coders.element, *node.restriction_coder);
      const CoderSpec sized = KvOf(paired, {.urn = urn::kDoubleCoder});
      graph.nodes.push_back(
          InsertStepBefore(graph, node, "PairWithRestriction", urn::kPairWithRestriction, paired));
      graph.nodes.push_back(
          InsertStepBefore(graph, node, "SplitAndSize", urn::kSplitAndSize, sized));
      node.urn = urn::kProcessSized;
      // Residuals join the restrictions, so a DoFn that may never end has no end of those.
      for (const Port& output : node.outputs) {
        graph.collections[node.input()].is_bounded &=
            graph.collections[output.collection].is_bounded;
      }
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace joist::internal
