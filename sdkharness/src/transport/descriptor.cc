#include "transport/descriptor.h"

#include <map>
#include <string_view>

#include <absl/strings/numbers.h>

#include "beam/fn_api.pb.h"
#include "bundle/transcoder.h"
#include "joist/harness/names.h"
#include "joist/model/compact_values.h"
#include "joist/model/drain.h"
#include "joist/model/format.h"
#include "joist/model/packs.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using Descriptor = fn_pb::ProcessBundleDescriptor;

// Python's runner puts this where it needs a step that does nothing.
constexpr std::string_view kIdentityDoFn = "beam:dofn:identity:0.1";

template <typename Message>
Message ParsePayload(const pipeline_pb::PTransform& transform) {
  Message message;
  if (!message.ParseFromString(transform.spec().payload())) {
    throw HarnessError(Format("the payload of '{}' is malformed", transform.unique_name()));
  }
  return message;
}

template <typename Map>
const auto& Lookup(const Map& map, const std::string& id) {
  const auto found = map.find(id);
  if (found == map.end()) throw HarnessError(Format("the runner's descriptor lacks '{}'", id));
  return found->second;
}

CoderSpec ReadCoder(const Descriptor& descriptor, const std::string& id) {
  return ValueOrThrow(CoderFromProto(descriptor.coders(), id));
}

ValueCoders CodersOfCollection(const Descriptor& descriptor, const std::string& id) {
  const pipeline_pb::PCollection& collection = Lookup(descriptor.pcollections(), id);
  const auto& windowing =
      Lookup(descriptor.windowing_strategies(), collection.windowing_strategy_id());
  return {ReadCoder(descriptor, collection.coder_id()),
          ReadCoder(descriptor, windowing.window_coder_id())};
}

// A step that the runner made has one output, under a name of the runner's choice.
size_t IndexOf(char tag, const std::string& local_name) {
  size_t index = 0;
  return local_name.starts_with(tag) && absl::SimpleAtoi(local_name.substr(1), &index) ? index : 0;
}

std::string Label(const pipeline_pb::PTransform& transform) {
  const auto site = transform.annotations().find(urn::kAppliedAt);
  if (site == transform.annotations().end()) return Format("'{}'", transform.unique_name());
  return Format("'{}' ({})", transform.unique_name(), site->second);
}

// A port has no name that the user knows, so it is described by its neighbour.
std::string PortLabel(const Descriptor& descriptor, const StepSpec& port) {
  const bool is_source = port.kind == StepSpec::Kind::kSource;
  if (is_source ? port.outputs.empty() : port.inputs.empty()) return Format("'{}'", port.id);
  const std::string& collection = is_source ? port.outputs.begin()->second : port.inputs.front();
  for (const auto& [id, transform] : descriptor.transforms()) {
    for (const auto& [name, other] : is_source ? transform.inputs() : transform.outputs()) {
      if (other != collection) continue;
      return Format("the {} of {}", is_source ? "input" : "output", Label(transform));
    }
  }
  return Format("'{}'", port.id);
}

void ReadPort(const Descriptor& descriptor, const pipeline_pb::PTransform& transform,
              StepSpec& step, BundleSpec& bundle) {
  const auto port = ParsePayload<fn_pb::RemoteGrpcPort>(transform);
  CoderSpec coder = ReadCoder(descriptor, port.coder_id());
  if (coder.urn != urn::kWindowedValueCoder || coder.components.size() != 2) {
    throw HarnessError(
        Format("the runner sends data in coder '{}', which is not supported", coder.urn));
  }
  step.coders = {std::move(coder.components[0]), std::move(coder.components[1])};
  step.label = PortLabel(descriptor, step);
  const auto compact = transform.annotations().find(urn::kCompactChunks);
  if (compact != transform.annotations().end() &&
      !absl::SimpleAtoi(compact->second, &step.key_groups)) {
    throw HarnessError("the runner sent a malformed number of key groups");
  }
  bundle.data_endpoint = port.api_service_descriptor().url();
}

void SetFunction(const pipeline_pb::FunctionSpec& function, Phase phase, StepSpec& step) {
  if (function.urn() != kCppFunctionUrn) {
    throw HarnessError(Format("{} is not a C++ function but '{}'", step.label, function.urn()));
  }
  step.phase = phase;
  step.function = function.payload();
}

void ReadParDo(const Descriptor& descriptor, const pipeline_pb::PTransform& transform, Phase phase,
               StepSpec& step) {
  const auto payload = ParsePayload<pipeline_pb::ParDoPayload>(transform);
  SetFunction(payload.do_fn(), phase, step);
  step.inputs.clear();
  for (const auto& [name, collection] : transform.inputs()) {
    if (payload.side_inputs().contains(name)) {
      step.side_inputs[IndexOf(kSideInputTag, name)] = {
          name, CodersOfCollection(descriptor, collection).element,
          payload.side_inputs().at(name).window_mapping_fn().payload()};
    } else {
      step.inputs.push_back(collection);
      step.main_input_name = name;
      step.coders = CodersOfCollection(descriptor, collection);
    }
  }
  for (const auto& [family, spec] : payload.timer_family_specs())
    step.timer_families.push_back(family);
  for (const auto& [name, collection] : transform.outputs()) {
    const auto boundedness = Lookup(descriptor.pcollections(), collection).is_bounded();
    if (boundedness == pipeline_pb::IsBounded::UNBOUNDED) step.is_bounded = false;
  }
}

StepSpec ReadStep(const Descriptor& descriptor, const std::string& id,
                  const pipeline_pb::PTransform& transform, BundleSpec& bundle) {
  static const std::map<std::string_view, Phase> kParDoPhases{
      {urn::kParDo, Phase::kProcess},
      {urn::kPairWithRestriction, Phase::kPairWithRestriction},
      {urn::kSplitAndSize, Phase::kSplitAndSize},
      {urn::kTruncateSized, Phase::kTruncateSized},
      {urn::kProcessSized, Phase::kProcessSized}};
  static const std::map<std::string_view, Phase> kCombinePhases{
      {urn::kPrecombine, Phase::kPrecombine},
      {urn::kPrecombineIntoPacks, Phase::kPrecombineIntoPacks},
      {urn::kMergePacks, Phase::kMergePacks},
      {urn::kConvertToAccumulators, Phase::kConvertToAccumulators},
      {urn::kMergeAccumulators, Phase::kMergeAccumulators},
      {urn::kExtractOutputs, Phase::kExtractOutputs},
      {urn::kCombineGroupedValues, Phase::kCombineGroupedValues}};

  StepSpec step{.id = id, .label = Label(transform)};
  for (const auto& [name, collection] : transform.inputs()) step.inputs.push_back(collection);
  for (const auto& [name, collection] : transform.outputs()) {
    step.outputs[IndexOf(kOutputTag, name)] = collection;
  }

  const std::string& urn = transform.spec().urn();
  if (urn == urn::kSource || urn == urn::kSink) {
    step.kind = urn == urn::kSource ? StepSpec::Kind::kSource : StepSpec::Kind::kSink;
    ReadPort(descriptor, transform, step, bundle);
  } else if (urn == urn::kFlatten || urn == kIdentityDoFn) {
    step.kind = StepSpec::Kind::kIdentity;
  } else if (kParDoPhases.contains(urn)) {
    ReadParDo(descriptor, transform, kParDoPhases.at(urn), step);
  } else if (kCombinePhases.contains(urn)) {
    const auto payload = ParsePayload<pipeline_pb::CombinePayload>(transform);
    SetFunction(payload.combine_fn(), kCombinePhases.at(urn), step);
  } else if (urn == urn::kWindowInto) {
    SetFunction(ParsePayload<pipeline_pb::WindowIntoPayload>(transform).window_fn(),
                Phase::kProcess, step);
  } else if (urn == urn::kMapWindows || urn == urn::kMergeWindows) {
    const Phase phase = urn == urn::kMapWindows ? Phase::kMapWindows : Phase::kMergeWindows;
    SetFunction(ParsePayload<pipeline_pb::FunctionSpec>(transform), phase, step);
  } else {
    throw HarnessError(Format("the C++ harness cannot run {}, a '{}'", step.label, urn));
  }
  return step;
}

}  // namespace

BundleSpec ReadDescriptor(const Descriptor& descriptor) {
  BundleSpec bundle{.state_endpoint = descriptor.state_api_service_descriptor().url()};
  // A proto map has no fixed order, and a run from a seed should repeat.
  std::map<std::string, const pipeline_pb::PTransform*> sorted;
  for (const auto& [id, transform] : descriptor.transforms()) sorted.emplace(id, &transform);
  for (const auto& [id, transform] : sorted) {
    bundle.steps.push_back(ReadStep(descriptor, id, *transform, bundle));
  }
  return bundle;
}

}  // namespace joist::internal
