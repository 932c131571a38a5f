#include <string>
#include <string_view>

#include "explain/explanation.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"

namespace joist::internal {
namespace {

constexpr std::string_view kSideInputStyle = ", style=dashed";

// For use between double quotes, where Graphviz also expands HTML entities.
std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') {
      escaped += {'\\', character};
    } else if (character == '&') {
      escaped += "&amp;";
    } else {
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  // What is left is a rare control character, whose backslash Graphviz then drops.
  return PrintableLine(escaped);
}

std::string DrawTransform(const Explanation& explanation, NodeId id) {
  const Node& node = explanation.graph.nodes[id];
  std::string dot = Format("    t{} [label=\"{}\\n({})\"];\n", id, Escape(node.label.name),
                           Escape(KindName(node)));
  for (const Port& input : node.inputs) {
    dot += Format("    t{} -> t{};\n", explanation.wiring.producer[input.collection], id);
  }
  for (const SidePort& input : node.side_inputs) {
    dot += Format("    t{} -> t{} [style=dashed];\n", explanation.wiring.producer[input.collection],
                  id);
  }
  return dot;
}

std::string DrawStage(const Stage& stage) {
  std::string label = Format("stage {} ({})\\n", stage.id, KindName(stage));
  for (const std::string& name : stage.transform_names) label += Escape(name) + "\\l";
  std::string dot = Format("    s{} [label=\"{}\"];\n", stage.id, label);
  for (const StageOutput& output : stage.outputs) {
    for (const Destination& destination : output.destinations) {
      dot += Format("    s{} -> s{} [label=\"{}\"{}];\n", stage.id, destination.stage,
                    Escape(output.collection), destination.side_input ? kSideInputStyle : "");
    }
  }
  return dot;
}

// A stage may be an input channel of several rounds, so only the output channels are boxed.
std::string DrawRound(size_t number, const Round& round) {
  std::string dot = Format(
      "    subgraph cluster_round{0} {{\n      label=\"round {0}: {1} in, {2} out, {3} "
      "pass-through\";\n",
      number, round.input_channels.size(), round.output_channels.size(),
      round.pass_through_channels.size());
  for (const StageId id : round.output_channels) dot += Format("      s{};\n", id);
  return dot + "    }\n";
}

}  // namespace

std::string ToDot(const Explanation& explanation) {
  std::string dot = "digraph pipeline {\n  node [shape=box];\n";
  dot += "  subgraph cluster_before {\n    label=\"Before\";\n";
  for (NodeId id = 0; id < explanation.graph.nodes.size(); ++id) {
    dot += DrawTransform(explanation, id);
  }
  dot += "  }\n  subgraph cluster_after {\n    label=\"After\";\n";
  for (const Stage& stage : explanation.plan.stages) dot += DrawStage(stage);
  for (size_t i = 0; i < explanation.rounds.size(); ++i) {
    dot += DrawRound(i + 1, explanation.rounds[i]);
  }
  return dot + "  }\n}\n";
}

}  // namespace joist::internal
