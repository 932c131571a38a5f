#include <string>
#include <string_view>
#include <utility>

#include "explain/explanation.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"

namespace joist::internal {
namespace {

std::string Counted(size_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// One line, whatever the names in it hold.
template <typename... Args>
std::string Line(fmt::format_string<Args...> format, Args&&... args) {
  return PrintableLine(Format(format, std::forward<Args>(args)...)) + '\n';
}

std::string DescribeTransform(const Explanation& explanation, const Node& node) {
  std::string text = Line("  {} ({})", node.label.name, KindName(node));
  for (const Port& input : node.inputs) {
    text += Line("      reads {}", explanation.ProducerOf(input.collection).label.name);
  }
  for (const SidePort& input : node.side_inputs) {
    text +=
        Line("      reads {} as a side input", explanation.ProducerOf(input.collection).label.name);
  }
  return text;
}

std::string DescribeStage(const Stage& stage) {
  std::string text = Line("  stage {}: {} ({})", stage.id, stage.name, KindName(stage));
  for (const std::string& name : stage.transform_names) text += Line("      runs {}", name);
  for (const StageOutput& output : stage.outputs) {
    for (const Destination& destination : output.destinations) {
      text += Line("      sends {} to stage {}{}", output.collection, destination.stage,
                   destination.side_input ? " as a side input" : "");
    }
  }
  return text;
}

std::string DescribeRound(const Plan& plan, size_t number, const Round& round) {
  std::string text =
      Line("  round {}: {}, {}, {}", number, Counted(round.input_channels.size(), "input channel"),
           Counted(round.output_channels.size(), "output channel"),
           Counted(round.pass_through_channels.size(), "pass-through channel"));
  for (const StageId id : round.input_channels) {
    text += Line("      input stage {}: {}", id, plan.stages[id].name);
  }
  for (const StageId id : round.output_channels) {
    text += Line("      output stage {}: {}", id, plan.stages[id].name);
  }
  for (const Round::PassThrough& channel : round.pass_through_channels) {
    text += Line("      pass-through from stage {}: {}", channel.stage,
                 plan.stages[channel.stage].outputs[channel.output].collection);
  }
  return text;
}

}  // namespace

std::string ToText(const Explanation& explanation) {
  const Plan& plan = explanation.plan;
  std::string text = Format("Before: {}\n", Counted(explanation.graph.nodes.size(), "transform"));
  for (const Node& node : explanation.graph.nodes) text += DescribeTransform(explanation, node);

  text += Format("\nAfter: {}, {}\n", Counted(plan.stages.size(), "stage"),
                 Counted(explanation.rounds.size(), "shuffle round"));
  for (const Stage& stage : plan.stages) text += DescribeStage(stage);
  for (size_t i = 0; i < explanation.rounds.size(); ++i) {
    text += DescribeRound(plan, i + 1, explanation.rounds[i]);
  }
  return text;
}

}  // namespace joist::internal
