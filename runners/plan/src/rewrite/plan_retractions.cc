#include <algorithm>
#include <vector>

#include "joist/model/retractions.h"
#include "joist/model/status.h"
#include "rewrite/rewrites.h"

namespace joist::internal {
namespace {

absl::Status CheckCanRetract(const PlanGraph& graph, const Node& grouping) {
  const Windowing& windowing = graph.StrategyOf(grouping.input()).windowing;
  if (windowing.merging == Windowing::Merging::kBySdk) {
    return grouping.label.Refuse(
        "retracts in windows that merge by a rule of their own, which a retraction cannot undo. "
        "Use Sessions, or windows that do not merge.");
  }
  // Any other time would depend on when the pane fired, and so would the windows downstream.
  if (windowing.output_time != Windowing::OutputTime::kEndOfWindow) {
    return grouping.label.Refuse(
        "retracts, so its panes must have the timestamp of their window's end. Leave the output "
        "time at its default.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PlanRetractions(PlanGraph& graph) {
  // By collection: how far its changes can be behind its watermark.
  std::vector<Duration> delays(graph.collections.size(), Duration(0));
  for (Node& node : graph.nodes) {
    Duration delay(0);
    for (const Port& input : node.inputs) delay = std::max(delay, delays[input.collection]);
    if (node.urn == urn::kGroupChanges) {
      JOIST_RETURN_IF_ERROR(CheckCanRetract(graph, node));
      Windowing& rules = node.retracting.emplace(graph.StrategyOf(node.input()).windowing);
      rules.accumulation = Windowing::Accumulation::kRetracting;
      rules.allowed_lateness = std::max(rules.allowed_lateness, delay);
      delay = rules.allowed_lateness;
    }
    for (const Port& output : node.outputs) delays[output.collection] = delay;
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
