#include "pipeline_builder.h"

#include <algorithm>

#include "catch.h"
#include "joist/model/proto_conversion.h"
#include "proto/read_graph.h"
#include "validate.h"

namespace joist::internal {

CoderSpec Prefixed(const CoderSpec& coder) {
  return {.urn = urn::kLengthPrefixCoder, .components = {coder}};
}

PipelineBuilder::PipelineBuilder() {
  environment("sdk").set_urn(urn::kProcessEnvironment);
  strategy("global").set_window_coder_id(CoderId(kGlobal));
  strategy("global").mutable_trigger()->mutable_default_();
}

std::string PipelineBuilder::Leaf(const std::string& name, const std::string& transform_urn,
                                  const Names& inputs, const CoderSpec& output) {
  pipeline.add_root_transform_ids(name);
  pipeline_pb::PTransform& leaf = transform(name);
  leaf.set_unique_name(name);
  leaf.mutable_spec()->set_urn(transform_urn);
  for (size_t i = 0; i < inputs.size(); ++i) {
    (*leaf.mutable_inputs())["i" + std::to_string(i)] = inputs[i];
  }
  (*leaf.mutable_outputs())["out"] = name;
  const std::string windows =
      inputs.empty() ? "global" : collection(inputs.front()).windowing_strategy_id();
  collection(name).set_unique_name(name + ".out");
  collection(name).set_coder_id(CoderId(output));
  collection(name).set_windowing_strategy_id(windows);
  return name;
}

std::string PipelineBuilder::Impulse(const std::string& name) {
  return Leaf(name, urn::kImpulse, {}, kBytes);
}

std::string PipelineBuilder::Map(const std::string& name, const std::string& input,
                                 const CoderSpec& output, const Names& side_inputs) {
  Leaf(name, urn::kParDo, {input}, output);
  MoveTo("sdk", name);
  EditParDo(name, [&](pipeline_pb::ParDoPayload& payload) {
    payload.mutable_do_fn()->set_payload(name);
    for (size_t i = 0; i < side_inputs.size(); ++i) {
      const std::string tag = "side" + std::to_string(i);
      (*transform(name).mutable_inputs())[tag] = side_inputs[i];
      pipeline_pb::SideInput& side = (*payload.mutable_side_inputs())[tag];
      side.mutable_access_pattern()->set_urn(urn::kIterableSideInput);
      side.mutable_window_mapping_fn()->set_urn("sdk:window_mapping");
    }
  });
  return name;
}

std::string PipelineBuilder::Stateful(const std::string& name, const std::string& input) {
  EditParDo(Map(name, input), [&](pipeline_pb::ParDoPayload& payload) {
    pipeline_pb::StateSpec& cell = (*payload.mutable_state_specs())["seen"];
    cell.mutable_bag_spec()->set_element_coder_id(CoderId({.urn = "sdk:coder:state"}));
    cell.mutable_protocol()->set_urn(urn::kBagState);
  });
  return name;
}

std::string PipelineBuilder::Splittable(const std::string& name, const std::string& input,
                                        const Names& side_inputs) {
  EditParDo(Map(name, input, kPairs, side_inputs), [&](pipeline_pb::ParDoPayload& payload) {
    payload.set_restriction_coder_id(CoderId(kOpaque));
  });
  return name;
}

std::string PipelineBuilder::Flatten(const std::string& name, const Names& inputs,
                                     const CoderSpec& output) {
  return Leaf(name, urn::kFlatten, inputs, output);
}

std::string PipelineBuilder::Group(const std::string& name, const std::string& input) {
  CoderSpec groups = CoderOf(input);
  if (groups.urn == urn::kKvCoder) {
    groups.components[1] = {.urn = urn::kIterableCoder, .components = {groups.components[1]}};
  }
  return Leaf(name, urn::kGroupByKey, {input}, groups);
}

std::string PipelineBuilder::Reshuffle(const std::string& name, const std::string& input) {
  return Leaf(name, urn::kReshuffle, {input}, CoderOf(input));
}

std::string PipelineBuilder::TestStream(const std::string& name,
                                        const pipeline_pb::TestStreamPayload& payload,
                                        const CoderSpec& output) {
  Leaf(name, urn::kTestStream, {}, output);
  transform(name).mutable_spec()->set_payload(payload.SerializeAsString());
  collection(name).set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  return name;
}

std::string PipelineBuilder::CombinePerKey(const std::string& name, const std::string& input) {
  pipeline_pb::CombinePayload payload;
  payload.set_accumulator_coder_id(CoderId(kOpaque));
  std::string output =
      Leaf(name + "/Combine", urn::kCombineGroupedValues, {Group(name + "/Group", input)}, kPairs);
  transform(output).mutable_spec()->set_payload(payload.SerializeAsString());
  MoveTo("sdk", output);

  pipeline_pb::PTransform& composite = Enclose(name, urn::kCombinePerKey, 2);
  composite.mutable_spec()->set_payload(payload.SerializeAsString());
  (*composite.mutable_inputs())["i0"] = input;
  (*composite.mutable_outputs())["out"] = output;
  return output;
}

std::string PipelineBuilder::Window(const std::string& name, const std::string& input,
                                    const CoderSpec& window) {
  MoveTo("sdk", Leaf(name, urn::kWindowInto, {input}, CoderOf(input)));
  collection(name).set_windowing_strategy_id(name);
  strategy(name).set_window_coder_id(CoderId(window));
  strategy(name).set_environment_id("sdk");
  return name;
}

std::string PipelineBuilder::Source(const std::string& name, const CoderSpec& output) {
  return Map(name, Impulse(name + "/Start"), output);
}

pipeline_pb::PTransform& PipelineBuilder::Enclose(const std::string& name,
                                                  const std::string& transform_urn, int children) {
  auto& roots = *pipeline.mutable_root_transform_ids();
  pipeline_pb::PTransform& composite = transform(name);
  composite.set_unique_name(name);
  composite.mutable_spec()->set_urn(transform_urn);
  composite.mutable_subtransforms()->Add(roots.end() - children, roots.end());
  roots.DeleteSubrange(roots.size() - children, children);
  pipeline.add_root_transform_ids(name);
  return composite;
}

void PipelineBuilder::MoveTo(const std::string& environment_id, const std::string& name) {
  environment(environment_id);
  transform(name).set_environment_id(environment_id);
}

std::string PipelineBuilder::CoderId(const CoderSpec& coder) {
  return AddCoder(coder, *components().mutable_coders());
}

CoderSpec PipelineBuilder::CoderOf(const std::string& collection_id) {
  return CoderFromProto(components().coders(), collection(collection_id).coder_id()).value();
}

pipeline_pb::PTransform& PipelineBuilder::transform(const std::string& id) {
  return (*components().mutable_transforms())[id];
}

pipeline_pb::PCollection& PipelineBuilder::collection(const std::string& id) {
  return (*components().mutable_pcollections())[id];
}

pipeline_pb::WindowingStrategy& PipelineBuilder::strategy(const std::string& id) {
  return (*components().mutable_windowing_strategies())[id];
}

pipeline_pb::Environment& PipelineBuilder::environment(const std::string& id) {
  return (*components().mutable_environments())[id];
}

PlanGraph PipelineBuilder::ToGraph() const {
  absl::StatusOr<PlanGraph> graph = ReadGraph(pipeline);
  REQUIRE(graph.status() == absl::OkStatus());
  REQUIRE(ValidateGraph(*graph, /*sources_may_end=*/false) == absl::OkStatus());
  return *std::move(graph);
}

Plan PipelineBuilder::ToPlan(Optimization optimization) const {
  absl::StatusOr<Plan> plan = MakePlan(pipeline, optimization);
  REQUIRE(plan.status() == absl::OkStatus());
  return *std::move(plan);
}

PipelineBuilder FlumeJavaExample() {
  PipelineBuilder p;
  const std::string a = p.Map("A", p.Source("Input1"));
  p.Map("Output1", a);
  const std::string b = p.Map("B", p.Source("Input2"));
  const std::string c = p.Map("C", p.Source("Input3"));
  const std::string d = p.Map("D", p.Flatten("Flatten", {b, c}));
  const std::string e = p.Map("E", p.CombinePerKey("Count", p.Map("Pair", p.Source("Input4"))));
  const Names tagged = {p.Map("Join/Tag1", a), p.Map("Join/Tag2", d), p.Map("Join/Tag3", e)};
  const std::string groups = p.Group("Join/Group", p.Flatten("Join/Flatten", tagged));
  p.Map("Output2", p.Map("F", p.Map("Join/Untag", groups)));
  return p;
}

const Node& NodeNamed(const PlanGraph& graph, const std::string& name) {
  CAPTURE(name);
  const auto has_name = [&](const Node& node) { return node.label.name == name; };
  REQUIRE(std::count_if(graph.nodes.begin(), graph.nodes.end(), has_name) == 1);
  return *std::find_if(graph.nodes.begin(), graph.nodes.end(), has_name);
}

const Stage& StageRunning(const Plan& plan, const std::string& name) {
  CAPTURE(name);
  const auto runs = [&](const Stage& stage) {
    return std::count(stage.transform_names.begin(), stage.transform_names.end(), name) > 0;
  };
  REQUIRE(std::count_if(plan.stages.begin(), plan.stages.end(), runs) == 1);
  return *std::find_if(plan.stages.begin(), plan.stages.end(), runs);
}

fn_pb::ProcessBundleDescriptor DescriptorOf(const std::optional<SdkProgram>& program) {
  fn_pb::ProcessBundleDescriptor descriptor;
  REQUIRE((program && descriptor.ParseFromString(program->descriptor)));
  return descriptor;
}

CoderSpec CoderIn(const fn_pb::ProcessBundleDescriptor& descriptor, const std::string& id) {
  absl::StatusOr<CoderSpec> coder = CoderFromProto(descriptor.coders(), id);
  REQUIRE(coder.status() == absl::OkStatus());
  return *std::move(coder);
}

ValueCoders PortCoders(const fn_pb::ProcessBundleDescriptor& descriptor, const std::string& port) {
  fn_pb::RemoteGrpcPort payload;
  REQUIRE(payload.ParseFromString(descriptor.transforms().at(port).spec().payload()));
  const CoderSpec coder = CoderIn(descriptor, payload.coder_id());
  REQUIRE(coder.urn == urn::kWindowedValueCoder);
  return {.element = coder.components.at(0), .window = coder.components.at(1)};
}

}  // namespace joist::internal
