#include <string>
#include <utility>
#include <vector>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "rewrite/rewrites.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

class Aligner {
 public:
  explicit Aligner(PlanGraph& graph)
      : graph_(graph), writers_(graph.collections.size()), readers_(graph.collections.size()) {
    for (const Node& node : graph.nodes) NoteWriter(node);
    for (size_t i = graph.nodes.size(); i-- > 0;) NoteReader(graph.nodes[i]);
  }

  // Appends `node` to the graph, with the transcoding steps that it needs.
  absl::Status Add(Node node) {
    if (node.kind == Node::Kind::kTestStream) return AddTestStream(std::move(node));
    if (node.kind == Node::Kind::kImpulse) {
      ElementCoder(node.output()) = {.urn = urn::kBytesCoder};
    } else if (node.kind == Node::Kind::kGroupByKey) {
      if (node.retracting) JOIST_RETURN_IF_ERROR(CheckReadsChanges(node));
      ElementCoder(node.output()) = GroupsOf(ElementCoder(node.input()));
    } else if (node.kind == Node::Kind::kDeduplicate) {
      ElementCoder(node.output()) = ElementCoder(node.input());
    } else if (node.is_routing()) {
      for (Port& input : node.inputs) JOIST_RETURN_IF_ERROR(AlignInput(node, input));
    }
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

 private:
  CoderSpec& ElementCoder(CollectionId id) { return graph_.collections[id].coders.element; }

  // Only now is the coder certain: that of a grouping's output is not what the SDK declared.
  absl::Status CheckReadsChanges(const Node& grouping) {
    const CoderSpec& value = ElementCoder(grouping.input()).components[1];
    if (IsKeyValue(value) && value.components[1].urn == urn::kBoolCoder) return absl::OkStatus();
    return grouping.label.Refuse(
        "groups changes, but its values are not pairs of a value and a bool. Check the SDK that "
        "made it.");
  }

  void NoteWriter(const Node& node) {
    std::string environment = node.environment;
    for (const Port& input : node.inputs) {
      if (environment.empty()) environment = writers_[input.collection];
    }
    for (const Port& output : node.outputs) writers_[output.collection] = environment;
  }

  void NoteReader(const Node& node) {
    std::string environment = node.environment;
    for (const Port& output : node.outputs) {
      if (environment.empty()) environment = readers_[output.collection];
    }
    if (environment.empty()) return;
    for (const CollectionId input : AllInputs(node)) readers_[input] = environment;
  }

  // An SDK that knows both coders. Any knows the standard ones; others are known to their users.
  absl::StatusOr<std::string> ChooseEnvironment(const Node& node, const std::string& writer,
                                                CollectionId target) {
    const bool is_standard = WireCoder(ElementCoder(target)) == ElementCoder(target);
    if (is_standard && !writer.empty()) return writer;
    if (!node.environment.empty()) return node.environment;
    if (!readers_[target].empty()) return readers_[target];
    if (!writer.empty()) return writer;
    return node.label.Refuse(
        Format("needs an SDK to convert its elements to the coder of '{}'. Give it an environment.",
               graph_.collections[target].name));
  }

  absl::Status AlignInput(const Node& node, Port& input) {
    const CollectionId target = node.output();
    if (WireCoder(ElementCoder(input.collection)) == WireCoder(ElementCoder(target))) {
      return absl::OkStatus();
    }
    JOIST_ASSIGN_OR_RETURN(std::string environment,
                           ChooseEnvironment(node, writers_[input.collection], target));
    Label label = graph_.LabelStep(node.label, "Transcode/" + input.tag);
    const CollectionId from = input.collection;
    input.collection = graph_.AddCollection(label, from, ElementCoder(target));
    AddTranscoder(std::move(label), std::move(environment), from, input.collection);
    return absl::OkStatus();
  }

  absl::Status AddTestStream(Node node) {
    const size_t stream = graph_.nodes.size();
    const std::vector<Port> outputs = node.outputs;
    const CoderSpec coder = node.test_stream_coder;
    graph_.nodes.push_back(std::move(node));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const CollectionId target = outputs[i].collection;
      if (WireCoder(ElementCoder(target)) == coder) continue;
      JOIST_ASSIGN_OR_RETURN(std::string environment,
                             ChooseEnvironment(graph_.nodes[stream], /*writer=*/"", target));
      Label label = graph_.LabelStep(graph_.nodes[stream].label, "Transcode/" + outputs[i].tag);
      const CollectionId scripted = graph_.AddCollection(label, target, coder);
      graph_.nodes[stream].outputs[i].collection = scripted;
      AddTranscoder(std::move(label), std::move(environment), scripted, target);
    }
    return absl::OkStatus();
  }

  // To an SDK, a Flatten of one input is the identity.
  void AddTranscoder(Label label, std::string environment, CollectionId from, CollectionId to) {
    graph_.nodes.push_back({.label = std::move(label),
                            .urn = urn::kFlatten,
                            .environment = std::move(environment),
                            .inputs = {{"i0", from}},
                            .outputs = {{"i0", to}}});
  }

  PlanGraph& graph_;

  // By collection: the nearest environment upstream of it, and downstream. Empty if there is none.
  std::vector<std::string> writers_;
  std::vector<std::string> readers_;
};

}  // namespace

absl::Status AlignCoders(PlanGraph& graph) {
  Aligner aligner(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    JOIST_RETURN_IF_ERROR(aligner.Add(std::move(node)));
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
