#include <string>
#include <string_view>

#include "explain/explanation.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

std::string Counted(size_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string DescribeTransform(const Explanation& explanation, const Node& node) {
  std::string text = Format("  {} ({})\n", node.label.name, KindName(node));
  for (const Port& input : node.inputs) {
    text += Format("      reads {}\n", explanation.ProducerOf(input.collection).label.name);
  }
  for (const SidePort& input : node.side_inputs) {
    text += Format("      reads {} as a side input\n",
                   explanation.ProducerOf(input.collection).label.name);
  }
  return text;
}

std::string DescribeStage(const Stage& stage) {
  std::string text = Format("  stage {}: {} ({})\n", stage.id, stage.name, KindName(stage));
  for (const std::string& name : stage.transform_names) text += Format("      runs {}\n", name);
  for (const StageOutput& output : stage.outputs) {
    for (const Destination& destination : output.destinations) {
      text += Format("      sends {} to stage {}{}\n", output.collection, destination.stage,
                     destination.side_input ? " as a side input" : "");
    }
  }
  return text;
}

std::string DescribeRound(const Plan& plan, size_t number, const Round& round) {
  std::string text = Format("  round {}: {}, {}, {}\n", number,
                            Counted(round.input_channels.size(), "input channel"),
                            Counted(round.output_channels.size(), "output channel"),
                            Counted(round.pass_through_channels.size(), "pass-through channel"));
  for (const StageId id : round.input_channels) {
    text += Format("      input stage {}: {}\n", id, plan.stages[id].name);
  }
  for (const StageId id : round.output_channels) {
    text += Format("      output stage {}: {}\n", id, plan.stages[id].name);
  }
  for (const Round::PassThrough& channel : round.pass_through_channels) {
    text += Format("      pass-through from stage {}: {}\n", channel.stage,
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
