#include "submit/submission.h"

#include <cerrno>
#include <filesystem>
#include <set>

#include "beam/job_api.pb.h"
#include "expansion/components.h"
#include "joist/harness/names.h"
#include "joist/model/format.h"
#include "joist/model/retractions.h"
#include "joist/model/urns.h"
#include "joist/model/utf8.h"
#include "submit/streaming_protos.h"

namespace joist::internal {
namespace {

void SetFunction(const std::string& payload, pipeline_pb::FunctionSpec& function) {
  function.set_urn(kCppFunctionUrn);
  function.set_payload(payload);
}

// Transforms and collections use their names as ids, which makes any runner's messages readable.
class GraphWriter {
 public:
  GraphWriter(const Graph& graph, const std::string& prefix, pipeline_pb::Pipeline& pipeline)
      : graph_(graph),
        prefix_(prefix),
        pipeline_(pipeline),
        components_(*pipeline.mutable_components()),
        coders_(components_, prefix) {}

  void Write(const pipeline_pb::Environment& environment) {
    (*components_.mutable_environments())[EnvironmentId()] = environment;
    for (size_t i = 0; i < graph_.windowings().size(); ++i) WriteWindowing(i);
    for (const CollectionNode& collection : graph_.collections()) WriteCollection(collection);
    reader_counts_.resize(graph_.collections().size());
    for (const TransformNode& node : graph_.transforms()) {
      for (const size_t input : InputsOf(node)) ++reader_counts_[input];
    }
    for (const size_t root : graph_.roots()) {
      pipeline_.add_root_transform_ids(graph_.transforms()[root].name);
      WriteTransform(graph_.transforms()[root]);
    }
    for (const std::string& requirement : requirements_) pipeline_.add_requirements(requirement);
  }

 private:
  // The collections that the leaves under a transform make, and how often they read each.
  struct Contents {
    std::set<size_t> made;
    std::map<size_t, size_t> reads;
  };

  static std::vector<size_t> InputsOf(const TransformNode& node) {
    std::vector<size_t> inputs = node.inputs;
    for (const SideInputNode& side : node.side_inputs) inputs.push_back(side.collection);
    return inputs;
  }

  const std::string& IdOf(size_t collection) const { return graph_.collections()[collection].name; }
  std::string EnvironmentId() const { return prefix_ + "cpp"; }
  std::string WindowingId(size_t index) const { return Format("{}windowing{}", prefix_, index); }

  const WindowingNode& WindowingOf(size_t collection) const {
    return graph_.windowings()[graph_.collections()[collection].windowing];
  }

  void WriteWindowing(size_t index) {
    auto& windowing = (*components_.mutable_windowing_strategies())[WindowingId(index)];
    windowing = ToProto(graph_.windowings()[index], coders_);
    windowing.set_environment_id(EnvironmentId());
  }

  void WriteCollection(const CollectionNode& node) {
    (*components_.mutable_pcollections())[node.name] =
        ToProto(node, WindowingId(node.windowing), coders_);
  }

  Contents WriteTransform(const TransformNode& node) {
    pipeline_pb::PTransform transform;
    Contents contents{.made = {node.outputs.begin(), node.outputs.end()}};
    for (const size_t input : InputsOf(node)) ++contents.reads[input];
    if (node.urn == kExpansionNode) {
      transform = WriteExpansion(node);
    } else {
      if (!node.urn.empty()) WriteSpec(node, transform);
      if (node.children.empty()) {
        ConnectLeaf(node, transform);
      } else {
        contents = ConnectComposite(node, transform);
      }
    }
    transform.set_unique_name(node.name);
    auto& annotations = *transform.mutable_annotations();
    for (const auto& [key, value] : node.annotations) annotations[key] = value;
    annotations[std::string(urn::kAppliedAt)] = node.applied_at;
    (*components_.mutable_transforms())[node.name] = std::move(transform);
    return contents;
  }

  // Its collections replace those that were written from the graph, under the same ids.
  pipeline_pb::PTransform WriteExpansion(const TransformNode& node) {
    expansion_pb::ExpansionResponse expansion;
    expansion.ParseFromString(node.function);
    requirements_.insert(expansion.requirements().begin(), expansion.requirements().end());
    for (auto& [id, inner] : *expansion.mutable_components()->mutable_transforms()) {
      inner.mutable_annotations()->insert({urn::kAppliedAt, node.applied_at});
    }
    return MergeExpansion(std::move(expansion), components_);
  }

  void ConnectLeaf(const TransformNode& node, pipeline_pb::PTransform& transform) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      (*transform.mutable_inputs())[LocalName(kInputTag, i)] = IdOf(node.inputs[i]);
    }
    for (size_t i = 0; i < node.side_inputs.size(); ++i) {
      (*transform.mutable_inputs())[LocalName(kSideInputTag, i)] =
          IdOf(node.side_inputs[i].collection);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      (*transform.mutable_outputs())[LocalName(kOutputTag, i)] = IdOf(node.outputs[i]);
    }
  }

  // Its inputs are read inside and made outside. Its outputs are made inside, and not used up
  // there.
  Contents ConnectComposite(const TransformNode& node, pipeline_pb::PTransform& transform) {
    Contents contents;
    for (const size_t child : node.children) {
      transform.add_subtransforms(graph_.transforms()[child].name);
      Contents inner = WriteTransform(graph_.transforms()[child]);
      contents.made.merge(inner.made);
      for (const auto& [collection, count] : inner.reads) contents.reads[collection] += count;
    }
    for (const auto& [collection, count] : contents.reads) {
      if (contents.made.contains(collection)) continue;
      const std::string name = LocalName(kInputTag, transform.inputs().size());
      (*transform.mutable_inputs())[name] = IdOf(collection);
    }
    for (const size_t collection : contents.made) {
      const auto read = contents.reads.find(collection);
      if (read != contents.reads.end() && read->second == reader_counts_[collection]) continue;
      const std::string name = LocalName(kOutputTag, transform.outputs().size());
      (*transform.mutable_outputs())[name] = IdOf(collection);
    }
    return contents;
  }

  void WriteSpec(const TransformNode& node, pipeline_pb::PTransform& transform) {
    transform.mutable_spec()->set_urn(node.urn);
    transform.mutable_spec()->set_payload(Payload(node));
    if (node.urn == urn::kGroupChanges) requirements_.insert(urn::kRequiresRetractions);
    // A transform with no function is the runner's own.
    if (!node.function.empty()) transform.set_environment_id(EnvironmentId());
  }

  std::string Payload(const TransformNode& node) {
    if (node.urn == urn::kParDo) return ParDoPayload(node);
    if (node.urn == urn::kTestStream) {
      return ToProto(node.script, coders_).SerializeAsString();
    }
    if (node.urn == urn::kWindowInto) {
      pipeline_pb::WindowIntoPayload payload;
      SetFunction(node.function, *payload.mutable_window_fn());
      return payload.SerializeAsString();
    }
    if (!node.accumulator_coder) return node.payload;
    pipeline_pb::CombinePayload payload;
    SetFunction(node.function, *payload.mutable_combine_fn());
    payload.set_accumulator_coder_id(coders_.Add(*node.accumulator_coder));
    return payload.SerializeAsString();
  }

  void WriteState(const TransformNode& node, pipeline_pb::ParDoPayload& payload) {
    const size_t input = node.inputs.front();
    const ValueCoders coders{graph_.collections()[input].coder, WindowCoderOf(WindowingOf(input))};
    WriteCells(node.cells, coders, coders_, payload);
    requirements_.insert(urn::kRequiresStateful);
    if (!payload.on_window_expiration_timer_family_spec().empty()) {
      requirements_.insert(urn::kRequiresWindowExpiration);
    }
    payload.set_requires_time_sorted_input(node.needs_sorted_input);
    if (node.needs_sorted_input) requirements_.insert(urn::kRequiresTimeSortedInput);
  }

  std::string ParDoPayload(const TransformNode& node) {
    pipeline_pb::ParDoPayload payload;
    SetFunction(node.function, *payload.mutable_do_fn());
    for (size_t i = 0; i < node.side_inputs.size(); ++i) {
      auto& side = (*payload.mutable_side_inputs())[LocalName(kSideInputTag, i)];
      side.mutable_access_pattern()->set_urn(
          node.side_inputs[i].is_multimap ? urn::kMultimapSideInput : urn::kIterableSideInput);
      side.mutable_view_fn()->set_urn("joist:view_fn:cpp:v1");
      const WindowingNode& windowing = WindowingOf(node.side_inputs[i].collection);
      SetFunction(windowing.is_global() ? "" : windowing.function,
                  *side.mutable_window_mapping_fn());
    }
    if (!node.cells.empty() || node.needs_sorted_input) WriteState(node, payload);
    if (node.restriction_coder) {
      payload.set_restriction_coder_id(coders_.Add(*node.restriction_coder));
      requirements_.insert(urn::kRequiresSplittableDoFn);
    }
    if (node.requests_finalization) {
      payload.set_requests_finalization(true);
      requirements_.insert(urn::kRequiresFinalization);
    }
    if (node.needs_stable_input) {
      payload.set_requires_stable_input(true);
      requirements_.insert(urn::kRequiresStableInput);
    }
    return payload.SerializeAsString();
  }

  const Graph& graph_;
  const std::string prefix_;
  pipeline_pb::Pipeline& pipeline_;
  pipeline_pb::Components& components_;
  CoderTable coders_;
  std::vector<size_t> reader_counts_;  // By collection.
  std::set<std::string> requirements_;
};

void WriteOptions(const PipelineOptions& options, google::protobuf::Struct& result) {
  const auto set = [&](const char* name, const std::string& value) {
    if (value.empty()) return;
    (*result.mutable_fields())[Format("beam:option:{}:v1", name)].set_string_value(
        ToValidUtf8(value));
  };
  set("engine", options.engine);
  set("flink_master", options.flink_master);
  set("spark_master", options.spark_master);
  set("checkpoint_dir", options.checkpoint_dir);
  set("savepoint_path", options.savepoint_path);
  set("optimizer", options.optimizer);
  set("mode", options.mode);
  set("memory", options.memory);
  set("productions", options.productions);
  if (!options.save_failed_bundles.empty()) {
    // Workers have a working directory of their own.
    set("save_failed_bundles", std::filesystem::absolute(options.save_failed_bundles));
  }
  if (options.update) set("update", "true");
  if (options.parallelism) set("parallelism", std::to_string(*options.parallelism));
  if (options.checkpoint_interval) {
    set("checkpoint_interval", std::to_string(*options.checkpoint_interval));
  }
  if (options.rebalance) set("rebalance", *options.rebalance ? "true" : "false");
  if (options.direct_seed) set("direct_seed", std::to_string(*options.direct_seed));
  if (options.stuck_timeout) set("stuck_timeout", std::to_string(*options.stuck_timeout));
}

}  // namespace

pipeline_pb::Pipeline WriteGraph(const Graph& graph, const pipeline_pb::Environment& environment,
                                 const std::string& prefix) {
  pipeline_pb::Pipeline pipeline;
  GraphWriter(graph, prefix, pipeline).Write(environment);
  return pipeline;
}

job_pb::PrepareJobRequest MakeSubmission(const Graph& graph,
                                         const pipeline_pb::Environment& environment,
                                         const PipelineOptions& options) {
  job_pb::PrepareJobRequest request;
  request.set_job_name(
      ToValidUtf8(options.job_name.empty() ? program_invocation_short_name : options.job_name));
  WriteOptions(options, *request.mutable_pipeline_options());
  *request.mutable_pipeline() = WriteGraph(graph, environment, /*prefix=*/"");
  return request;
}

}  // namespace joist::internal
