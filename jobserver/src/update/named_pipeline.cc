#include "update/named_pipeline.h"

#include <algorithm>
#include <vector>

#include "joist/model/proto_conversion.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// The default value if there is no such entry.
template <typename Value>
const Value& Lookup(const google::protobuf::Map<std::string, Value>& map, const std::string& key) {
  const auto entry = map.find(key);
  return entry == map.end() ? Value::default_instance() : entry->second;
}

// A childless composite only passes on what it is given.
bool MakesNothing(const pipeline_pb::PTransform& transform) {
  const auto is_input = [&](const auto& output) {
    return std::any_of(transform.inputs().begin(), transform.inputs().end(),
                       [&](const auto& input) { return input.second == output.second; });
  };
  return transform.spec().urn() != urn::kParDo &&
         std::all_of(transform.outputs().begin(), transform.outputs().end(), is_input);
}

std::vector<std::string> CoderIdsOf(const pipeline_pb::StateSpec& cell) {
  switch (cell.spec_case()) {
    case pipeline_pb::StateSpec::kReadModifyWriteSpec:
      return {cell.read_modify_write_spec().coder_id()};
    case pipeline_pb::StateSpec::kBagSpec:
      return {cell.bag_spec().element_coder_id()};
    case pipeline_pb::StateSpec::kCombiningSpec:
      return {cell.combining_spec().accumulator_coder_id()};
    case pipeline_pb::StateSpec::kMapSpec:
      return {cell.map_spec().key_coder_id(), cell.map_spec().value_coder_id()};
    case pipeline_pb::StateSpec::kSetSpec:
      return {cell.set_spec().element_coder_id()};
    case pipeline_pb::StateSpec::kOrderedListSpec:
      return {cell.ordered_list_spec().element_coder_id()};
    case pipeline_pb::StateSpec::kMultimapSpec:
      return {cell.multimap_spec().key_coder_id(), cell.multimap_spec().value_coder_id()};
    default:
      return {};
  }
}

}  // namespace

NamedPipeline::NamedPipeline(const pipeline_pb::Pipeline& pipeline)
    : components_(pipeline.components()) {
  std::map<std::string, Input> outputs;  // By the collection's id.
  for (const auto& [id, transform] : components_.transforms()) {
    if (!transform.subtransforms().empty() || MakesNothing(transform)) continue;
    const std::string name = NameOf(id);
    Leaf& leaf = leaves_[name] = {.proto = &transform};
    if (transform.spec().urn() == urn::kParDo) {
      leaf.par_do.ParseFromString(transform.spec().payload());
    }
    for (const auto& [tag, collection] : transform.outputs()) {
      const auto boundedness = Lookup(components_.pcollections(), collection).is_bounded();
      outputs[collection] = {.producer = name,
                             .producer_output = tag,
                             .is_bounded = boundedness != pipeline_pb::IsBounded::UNBOUNDED};
    }
  }
  for (auto& [name, leaf] : leaves_) AddInputs(outputs, leaf);
}

void NamedPipeline::AddInputs(const std::map<std::string, Input>& outputs, Leaf& leaf) const {
  for (const auto& [tag, collection] : leaf.proto->inputs()) {
    const auto output = outputs.find(collection);
    if (output == outputs.end()) continue;
    Input input = output->second;
    if (leaf.par_do.side_inputs().contains(tag)) {
      input.side_name = tag;
    } else {
      const auto& strategy = Lookup(components_.pcollections(), collection).windowing_strategy_id();
      leaf.window_fn = Lookup(components_.windowing_strategies(), strategy).window_fn();
    }
    leaf.inputs.insert(std::move(input));
  }
}

const NamedPipeline::Leaf* NamedPipeline::Find(const std::string& name) const {
  const auto leaf = leaves_.find(name);
  return leaf == leaves_.end() ? nullptr : &leaf->second;
}

std::string NamedPipeline::NameOf(const std::string& transform_id) const {
  const std::string& name = Lookup(components_.transforms(), transform_id).unique_name();
  return name.empty() ? transform_id : name;
}

CoderSpec NamedPipeline::DescribeCell(const pipeline_pb::StateSpec& cell) const {
  CoderSpec description{.urn = std::to_string(cell.spec_case()), .payload = cell.protocol().urn()};
  for (const std::string& id : CoderIdsOf(cell)) {
    description.components.push_back(
        CoderFromProto(components_.coders(), id).value_or(CoderSpec()));
  }
  return description;
}

}  // namespace joist::internal
