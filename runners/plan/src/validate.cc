#include "validate.h"

#include <vector>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

// What follows for a collection from all that is upstream of it.
struct History {
  bool is_endless = false;  // Unbounded, and not merely by a TestStream, whose events run out.
  bool has_merged_windows = false;
};

bool HasValidPorts(const Node& node) {
  switch (node.kind) {
    case Node::Kind::kSdk:
      return node.inputs.size() == 1;
    case Node::Kind::kImpulse:
      return node.inputs.empty() && node.outputs.size() == 1;
    case Node::Kind::kTestStream:
      return node.inputs.empty() && !node.outputs.empty();
    case Node::Kind::kFlatten:
      return node.outputs.size() == 1;
    case Node::Kind::kGroupByKey:
    case Node::Kind::kDeduplicate:
    case Node::Kind::kReshuffle:
      break;
  }
  return node.inputs.size() == 1 && node.outputs.size() == 1;
}

class Validator {
 public:
  Validator(const PlanGraph& graph, bool sources_may_end)
      : graph_(graph), sources_may_end_(sources_may_end), histories_(graph.collections.size()) {}

  absl::Status Visit(const Node& node) {
    if (!HasValidPorts(node)) {
      return node.label.Refuse(Format(
          "has {} main inputs and {} outputs, which {} does not allow. Check the SDK that made it.",
          node.inputs.size(), node.outputs.size(), node.urn));
    }
    if (node.kind != Node::Kind::kSdk) JOIST_RETURN_IF_ERROR(CheckWindowsAreKept(node));
    if (node.kind == Node::Kind::kImpulse &&
        IsKeyValue(graph_.collections[node.output()].coders.element)) {
      return node.label.Refuse("emits bytes, not key-value pairs. Apply a Map after it.");
    }
    if (node.kind == Node::Kind::kGroupByKey) JOIST_RETURN_IF_ERROR(CheckGrouping(node));
    if (node.is_stateful) JOIST_RETURN_IF_ERROR(CheckState(node));
    for (const SidePort& side : node.side_inputs) {
      if (!side.is_multimap) continue;
      JOIST_RETURN_IF_ERROR(CheckKeyed(node, side.collection, "reads a side input as a map"));
    }
    RecordHistory(node);
    return absl::OkStatus();
  }

 private:
  absl::Status CheckWindowsAreKept(const Node& node) const {
    for (const Port& port : node.outputs) {
      const Collection& output = graph_.collections[port.collection];
      const bool is_root = node.inputs.empty() && node.kind != Node::Kind::kFlatten;
      if (is_root && !IsGlobalWindow(output.coders.window)) {
        return node.label.Refuse("must emit into the global window. Apply WindowInto after it.");
      }
      for (const Port& input_port : node.inputs) {
        const Collection& input = graph_.collections[input_port.collection];
        if (input.coders.window == output.coders.window) continue;
        return node.label.Refuse(
            Format("reads '{}', whose windows ({}) are unlike those of its output ({}). Apply the "
                   "same WindowInto to each of its inputs.",
                   input.name, input.coders.window.urn, output.coders.window.urn));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckKeyed(const Node& node, CollectionId id, std::string_view action) const {
    const Collection& input = graph_.collections[id];
    if (IsKeyValue(input.coders.element)) return absl::OkStatus();
    return node.label.Refuse(
        Format("{}, but '{}' does not hold key-value pairs: its coder is {}. Give its elements "
               "keys first, for instance with WithKeys.",
               action, input.name, input.coders.element.urn));
  }

  absl::Status CheckGrouping(const Node& node) const {
    JOIST_RETURN_IF_ERROR(CheckKeyed(node, node.input(), "groups by key"));
    const Strategy& strategy = graph_.StrategyOf(node.input());
    if (strategy.is_retracting) {
      return node.label.Refuse(
          "groups in Beam's retracting mode, in which no SDK can tell a retraction from a value. "
          "Use discarding or accumulating mode, or WithRetractions in C++.");
    }
    if (strategy.windowing.merging == Windowing::Merging::kBySdk && strategy.environment.empty()) {
      return node.label.Refuse(
          "needs an SDK to merge its windows. Give its windowing strategy an environment.");
    }
    if (histories_[node.input()].is_endless && !sources_may_end_ &&
        IsGlobalWindow(graph_.collections[node.input()].coders.window) &&
        strategy.windowing.trigger.kind == Trigger::Kind::kDefault) {
      return node.label.Refuse(
          "groups an unbounded collection in the global window with the default trigger, so it "
          "would never emit. Apply WindowInto before it, with other windows or a trigger.");
    }
    return absl::OkStatus();
  }

  absl::Status CheckState(const Node& node) const {
    JOIST_RETURN_IF_ERROR(CheckKeyed(node, node.input(), "keeps state per key"));
    if (node.restriction_coder) {
      return node.label.Refuse("is both splittable and stateful. Make it two DoFns.");
    }
    if (graph_.StrategyOf(node.input()).windowing.merging != Windowing::Merging::kNone &&
        !histories_[node.input()].has_merged_windows) {
      return node.label.Refuse(
          "keeps state in windows that merge. Group before it, or use windows that do not merge.");
    }
    return absl::OkStatus();
  }

  void RecordHistory(const Node& node) {
    bool reads_endless = false;
    bool reads_bounded_only = true;
    bool reads_merged_only = true;
    for (const Port& input : node.inputs) {
      reads_endless |= histories_[input.collection].is_endless;
      reads_bounded_only &= graph_.collections[input.collection].is_bounded;
      reads_merged_only &= histories_[input.collection].has_merged_windows;
    }
    const bool may_be_source = node.kind == Node::Kind::kSdk && reads_bounded_only;
    for (const Port& output : node.outputs) {
      const bool is_bounded = graph_.collections[output.collection].is_bounded;
      histories_[output.collection] = {
          .is_endless = !is_bounded && (reads_endless || may_be_source),
          .has_merged_windows = node.kind == Node::Kind::kGroupByKey ||
                                (reads_merged_only && node.urn != urn::kWindowInto)};
    }
  }

  const PlanGraph& graph_;
  const bool sources_may_end_;
  std::vector<History> histories_;  // By collection.
};

}  // namespace

absl::Status ValidateGraph(const PlanGraph& graph, bool sources_may_end) {
  Validator validator(graph, sources_may_end);
  for (const Node& node : graph.nodes) JOIST_RETURN_IF_ERROR(validator.Visit(node));
  return absl::OkStatus();
}

}  // namespace joist::internal
