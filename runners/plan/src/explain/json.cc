#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include "explain/explanation.h"

namespace joist::internal {
namespace {

using Json = nlohmann::json;

template <typename Ports>
Json CollectionNames(const PlanGraph& graph, const Ports& ports) {
  Json names = Json::array();
  for (const auto& port : ports) names.push_back(graph.collections[port.collection].name);
  return names;
}

Json DescribeTransform(const PlanGraph& graph, const Node& node) {
  return {{"name", node.label.name},
          {"kind", KindName(node)},
          {"inputs", CollectionNames(graph, node.inputs)},
          {"side_inputs", CollectionNames(graph, node.side_inputs)},
          {"outputs", CollectionNames(graph, node.outputs)}};
}

Json DescribeOutput(const StageOutput& output) {
  Json destinations = Json::array();
  for (const Destination& destination : output.destinations) {
    destinations.push_back(
        {{"stage", destination.stage}, {"is_side_input", destination.side_input.has_value()}});
  }
  return {{"collection", output.collection}, {"destinations", std::move(destinations)}};
}

Json DescribeStage(const Stage& stage) {
  Json outputs = Json::array();
  for (const StageOutput& output : stage.outputs) outputs.push_back(DescribeOutput(output));
  return {{"id", stage.id},
          {"name", stage.name},
          {"kind", KindName(stage)},
          {"transforms", stage.transform_names},
          {"outputs", std::move(outputs)}};
}

Json DescribeRound(const Plan& plan, size_t number, const Round& round) {
  Json pass_through = Json::array();
  for (const Round::PassThrough& channel : round.pass_through_channels) {
    const StageOutput& output = plan.stages[channel.stage].outputs[channel.output];
    pass_through.push_back({{"stage", channel.stage}, {"collection", output.collection}});
  }
  return {{"number", number},
          {"input_channels", round.input_channels},
          {"output_channels", round.output_channels},
          {"pass_through_channels", std::move(pass_through)}};
}

}  // namespace

std::string ToJson(const Explanation& explanation) {
  Json document;
  Json& transforms = document["before"]["transforms"] = Json::array();
  for (const Node& node : explanation.graph.nodes) {
    transforms.push_back(DescribeTransform(explanation.graph, node));
  }
  Json& stages = document["after"]["stages"] = Json::array();
  for (const Stage& stage : explanation.plan.stages) stages.push_back(DescribeStage(stage));
  Json& rounds = document["after"]["rounds"] = Json::array();
  for (const Round& round : explanation.rounds) {
    rounds.push_back(DescribeRound(explanation.plan, rounds.size() + 1, round));
  }
  return document.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace joist::internal
