#include "graph.h"

#include <functional>
#include <queue>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

absl::Status CheckProducers(const PlanGraph& graph) {
  std::vector<const Node*> producers(graph.collections.size());
  for (const Node& node : graph.nodes) {
    for (const Port& output : node.outputs) {
      if (const Node* other = std::exchange(producers[output.collection], &node)) {
        return node.label.Refuse(
            Format("produces '{}', and so does {}. Give each output a collection of its own.",
                   graph.collections[output.collection].name, other->label.Describe()));
      }
    }
  }
  for (const Node& node : graph.nodes) {
    for (const CollectionId input : AllInputs(node)) {
      if (producers[input] != nullptr) continue;
      return node.label.Refuse(
          Format("reads '{}', which no transform produces. Apply its producer to this pipeline.",
                 graph.collections[input].name));
    }
  }
  return absl::OkStatus();
}

// Every node that still waits has a producer that does too, so walking upstream must end in a loop.
NodeId FindNodeOnCycle(const PlanGraph& graph, const Wiring& wiring,
                       const std::vector<size_t>& waits) {
  NodeId node = 0;
  while (waits[node] == 0) ++node;
  std::vector<bool> seen(graph.nodes.size());
  while (!seen[node]) {
    seen[node] = true;
    for (const CollectionId input : AllInputs(graph.nodes[node])) {
      if (waits[wiring.producer[input]] > 0) node = wiring.producer[input];
    }
  }
  return node;
}

}  // namespace

std::string Label::Describe() const {
  return applied_at.empty() ? Format("'{}'", name) : Format("'{}' ({})", name, applied_at);
}

absl::Status Label::Refuse(std::string_view problem) const {
  return absl::InvalidArgumentError(Format("{} {}", Describe(), problem));
}

std::string PlanGraph::FreshId(const std::string& wanted) {
  std::string id = wanted;
  for (int copy = 2; !used_ids.insert(id).second; ++copy) id = Format("{}_{}", wanted, copy);
  return id;
}

Label PlanGraph::LabelStep(const Label& whole, std::string_view step) {
  return {.id = FreshId(Format("{}/{}", whole.id, step)),
          .name = Format("{}/{}", whole.name, step),
          .applied_at = whole.applied_at};
}

CollectionId PlanGraph::AddCollection(const Label& producer, CollectionId like, CoderSpec element) {
  Collection added = collections[like];
  added.id = FreshId(producer.id + ".out");
  added.name = producer.name + ".out";
  added.coders.element = std::move(element);
  collections.push_back(std::move(added));
  return collections.size() - 1;
}

std::vector<CollectionId> AllInputs(const Node& node) {
  std::vector<CollectionId> all;
  all.reserve(node.inputs.size() + node.side_inputs.size());
  for (const Port& input : node.inputs) all.push_back(input.collection);
  for (const SidePort& input : node.side_inputs) all.push_back(input.collection);
  return all;
}

Wiring::Wiring(const PlanGraph& graph)
    : producer(graph.collections.size()), readers(graph.collections.size()) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const Port& output : graph.nodes[id].outputs) producer[output.collection] = id;
    for (const CollectionId input : AllInputs(graph.nodes[id])) readers[input].push_back(id);
  }
}

absl::Status SortGraph(PlanGraph& graph) {
  JOIST_RETURN_IF_ERROR(CheckProducers(graph));
  const Wiring wiring(graph);
  std::vector<size_t> waits(graph.nodes.size());
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    waits[id] = graph.nodes[id].inputs.size() + graph.nodes[id].side_inputs.size();
    if (waits[id] == 0) ready.push(id);
  }

  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const Port& output : graph.nodes[order.back()].outputs) {
      for (const NodeId reader : wiring.readers[output.collection]) {
        if (--waits[reader] == 0) ready.push(reader);
      }
    }
  }
  if (order.size() < graph.nodes.size()) {
    return graph.nodes[FindNodeOnCycle(graph, wiring, waits)].label.Refuse(
        "depends on its own output. Remove the cycle.");
  }

  std::vector<Node> sorted;
  sorted.reserve(order.size());
  for (const NodeId id : order) sorted.push_back(std::move(graph.nodes[id]));
  graph.nodes = std::move(sorted);
  return absl::OkStatus();
}

}  // namespace joist::internal
