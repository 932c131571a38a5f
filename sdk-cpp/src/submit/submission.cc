#include "submit/submission.h"

#include <cerrno>
#include <set>

#include "beam/job_api.pb.h"
#include "joist/harness/names.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/retractions.h"
#include "joist/model/urns.h"
#include "joist/model/utf8.h"
#include "submit/streaming_protos.h"

namespace joist::internal {
namespace {

constexpr const char* kEnvironmentId = "cpp";
std::string WindowingId(size_t index) { return Format("windowing{}", index); }

void SetFunction(const std::string& payload, pipeline_pb::FunctionSpec& function) {
  function.set_urn(kCppFunctionUrn);
  function.set_payload(payload);
}

// Transforms and collections use their names as ids, which makes any runner's messages readable.
class GraphWriter {
 public:
  GraphWriter(const Graph& graph, pipeline_pb::Pipeline& pipeline)
      : graph_(graph), pipeline_(pipeline), components_(*pipeline.mutable_components()) {}

  void Write() {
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
  std::string CoderId(const CoderSpec& coder) {
    return AddCoder(coder, *components_.mutable_coders());
  }

  const WindowingNode& WindowingOf(size_t collection) const {
    return graph_.windowings()[graph_.collections()[collection].windowing];
  }

  void WriteWindowing(size_t index) {
    auto& windowing = (*components_.mutable_windowing_strategies())[WindowingId(index)];
    windowing = ToProto(graph_.windowings()[index], *components_.mutable_coders());
    windowing.set_environment_id(kEnvironmentId);
  }

  void WriteCollection(const CollectionNode& node) {
    pipeline_pb::PCollection collection;
    collection.set_unique_name(node.name);
    collection.set_coder_id(CoderId(node.coder));
    collection.set_is_bounded(node.is_bounded ? pipeline_pb::IsBounded::BOUNDED
                                              : pipeline_pb::IsBounded::UNBOUNDED);
    collection.set_windowing_strategy_id(WindowingId(node.windowing));
    (*components_.mutable_pcollections())[node.name] = std::move(collection);
  }

  Contents WriteTransform(const TransformNode& node) {
    pipeline_pb::PTransform transform;
    transform.set_unique_name(node.name);
    auto& annotations = *transform.mutable_annotations();
    for (const auto& [key, value] : node.annotations) annotations[key] = value;
    annotations[std::string(urn::kAppliedAt)] = node.applied_at;
    if (!node.urn.empty()) WriteSpec(node, transform);
    Contents contents =
        node.children.empty() ? ConnectLeaf(node, transform) : ConnectComposite(node, transform);
    (*components_.mutable_transforms())[node.name] = std::move(transform);
    return contents;
  }

  Contents ConnectLeaf(const TransformNode& node, pipeline_pb::PTransform& transform) const {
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
    Contents contents{.made = {node.outputs.begin(), node.outputs.end()}};
    for (const size_t input : InputsOf(node)) ++contents.reads[input];
    return contents;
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
    if (!node.function.empty()) transform.set_environment_id(kEnvironmentId);
  }

  std::string Payload(const TransformNode& node) {
    if (node.urn == urn::kParDo) return ParDoPayload(node);
    if (node.urn == urn::kTestStream) {
      return ToProto(node.script, *components_.mutable_coders()).SerializeAsString();
    }
    if (node.urn == urn::kWindowInto) {
      pipeline_pb::WindowIntoPayload payload;
      SetFunction(node.function, *payload.mutable_window_fn());
      return payload.SerializeAsString();
    }
    if (!node.accumulator_coder) return "";
    pipeline_pb::CombinePayload payload;
    SetFunction(node.function, *payload.mutable_combine_fn());
    payload.set_accumulator_coder_id(CoderId(*node.accumulator_coder));
    return payload.SerializeAsString();
  }

  void WriteState(const TransformNode& node, pipeline_pb::ParDoPayload& payload) {
    const size_t input = node.inputs.front();
    const ValueCoders coders{graph_.collections()[input].coder, WindowCoderOf(WindowingOf(input))};
    WriteCells(node.cells, coders, *components_.mutable_coders(), payload);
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
      payload.set_restriction_coder_id(CoderId(*node.restriction_coder));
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
  pipeline_pb::Pipeline& pipeline_;
  pipeline_pb::Components& components_;
  std::vector<size_t> reader_counts_;  // By collection.
  std::set<std::string> requirements_;
};

std::string EnvironmentPayload(const EnvironmentChoice& choice) {
  if (choice.urn == urn::kExternalEnvironment) {
    pipeline_pb::ExternalPayload payload;
    payload.mutable_endpoint()->set_url(choice.target);
    return payload.SerializeAsString();
  }
  if (choice.urn == urn::kDockerEnvironment) {
    pipeline_pb::DockerPayload payload;
    payload.set_container_image(choice.target);
    return payload.SerializeAsString();
  }
  pipeline_pb::ProcessPayload payload;
  payload.set_command(choice.target);
  return payload.SerializeAsString();
}

void WriteEnvironment(const EnvironmentChoice& choice, pipeline_pb::Environment& environment) {
  environment.set_urn(choice.urn);
  environment.set_payload(EnvironmentPayload(choice));
  for (const urn::Urn capability :
       {urn::kBytesCoder, urn::kStringCoder, urn::kKvCoder, urn::kBoolCoder, urn::kVarintCoder,
        urn::kDoubleCoder, urn::kIterableCoder, urn::kIntervalWindowCoder, urn::kLengthPrefixCoder,
        urn::kGlobalWindowCoder, urn::kWindowedValueCoder, urn::kStateBackedIterableCoder,
        urn::kRowCoder, urn::kTimerCoder, urn::kNullableCoder, urn::kMultiCoreBundles,
        urn::kProgressReporting}) {
    environment.add_capabilities(capability);
  }
  if (!choice.stages_program) return;
  pipeline_pb::ArtifactFilePayload file;
  file.set_path(kOwnProgram);
  pipeline_pb::ArtifactInformation& program = *environment.add_dependencies();
  program.set_type_urn(urn::kFileArtifact);
  program.set_type_payload(file.SerializeAsString());
  program.set_role_urn(urn::kWorkerBinaryRole);
}

void WriteOptions(const PipelineOptions& options, google::protobuf::Struct& result) {
  const auto set = [&](const char* name, const std::string& value) {
    if (value.empty()) return;
    (*result.mutable_fields())[Format("beam:option:{}:v1", name)].set_string_value(
        ToValidUtf8(value));
  };
  set("engine", options.engine);
  set("optimizer", options.optimizer);
  set("mode", options.mode);
  set("memory", options.memory);
  if (options.parallelism) set("parallelism", std::to_string(*options.parallelism));
  if (options.rebalance) set("rebalance", *options.rebalance ? "true" : "false");
  if (options.direct_seed) set("direct_seed", std::to_string(*options.direct_seed));
}

}  // namespace

job_pb::PrepareJobRequest MakeSubmission(const Graph& graph, const EnvironmentChoice& environment,
                                         const PipelineOptions& options) {
  job_pb::PrepareJobRequest request;
  request.set_job_name(
      ToValidUtf8(options.job_name.empty() ? program_invocation_short_name : options.job_name));
  WriteOptions(options, *request.mutable_pipeline_options());
  pipeline_pb::Pipeline& pipeline = *request.mutable_pipeline();
  WriteEnvironment(
      environment,
      (*pipeline.mutable_components()->mutable_environments())[std::string(kEnvironmentId)]);
  GraphWriter(graph, pipeline).Write();
  return request;
}

}  // namespace joist::internal
