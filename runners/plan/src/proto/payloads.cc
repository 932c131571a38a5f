#include "proto/payloads.h"

#include <algorithm>
#include <utility>

#include <absl/strings/numbers.h>

#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/packs.h"
#include "joist/model/status.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

using EventProto = pipeline_pb::TestStreamPayload::Event;

absl::Status Parse(const std::string& bytes, const Label& owner,
                   google::protobuf::MessageLite& payload) {
  if (payload.ParseFromString(bytes)) return absl::OkStatus();
  return owner.Refuse(
      Format("has a payload that is no {}. Check the SDK that made it.", payload.GetTypeName()));
}

std::vector<std::string> CoderIdsIn(const pipeline_pb::StateSpec& cell) {
  using Cell = pipeline_pb::StateSpec;
  switch (cell.spec_case()) {
    case Cell::kReadModifyWriteSpec:
      return {cell.read_modify_write_spec().coder_id()};
    case Cell::kBagSpec:
      return {cell.bag_spec().element_coder_id()};
    case Cell::kCombiningSpec:
      return {cell.combining_spec().accumulator_coder_id()};
    case Cell::kMapSpec:
      return {cell.map_spec().key_coder_id(), cell.map_spec().value_coder_id()};
    case Cell::kSetSpec:
      return {cell.set_spec().element_coder_id()};
    case Cell::kOrderedListSpec:
      return {cell.ordered_list_spec().element_coder_id()};
    case Cell::kMultimapSpec:
      return {cell.multimap_spec().key_coder_id(), cell.multimap_spec().value_coder_id()};
    case Cell::SPEC_NOT_SET:
      break;
  }
  return {};
}

absl::Status ReadSideInputs(const pipeline_pb::ParDoPayload& payload, Node& node) {
  for (Port& port : std::exchange(node.inputs, {})) {
    const auto side = payload.side_inputs().find(port.tag);
    if (side == payload.side_inputs().end()) {
      node.inputs.push_back(std::move(port));
      continue;
    }
    const std::string& access = side->second.access_pattern().urn();
    if (access != urn::kIterableSideInput && access != urn::kMultimapSideInput) {
      return node.label.Refuse(
          Format("reads side input '{}' as '{}', which Joist lacks. Use an iterable or a multimap.",
                 port.tag, access));
    }
    const pipeline_pb::FunctionSpec& mapping = side->second.window_mapping_fn();
    node.side_inputs.push_back({.tag = std::move(port.tag),
                                .collection = port.collection,
                                .is_multimap = access == urn::kMultimapSideInput,
                                .window_mapping = {mapping.urn(), mapping.payload()}});
  }
  if (node.side_inputs.size() == payload.side_inputs().size()) return absl::OkStatus();
  return node.label.Refuse("has a side input that is not among its inputs. List it there too.");
}

absl::Status ReadStateAndTimers(const pipeline_pb::ParDoPayload& payload, Node& node) {
  for (const auto& [name, cell] : payload.state_specs()) {
    const std::string& protocol = cell.protocol().urn();
    if (protocol.empty() || protocol == urn::kBagState || protocol == urn::kMultimapState ||
        protocol == urn::kOrderedListState) {
      continue;
    }
    return node.label.Refuse(Format(
        "keeps state '{}' as '{}', which Joist lacks. Use a bag, a multimap or an ordered list.",
        name, protocol));
  }
  for (const auto& [id, spec] : payload.timer_family_specs()) {
    const TimerFamily family{
        .is_event_time = spec.time_domain() != pipeline_pb::TimeDomain::PROCESSING_TIME,
        .is_window_expiration = id == payload.on_window_expiration_timer_family_spec()};
    node.timer_families.push_back({.id = id, .family = family});
  }
  std::sort(node.timer_families.begin(), node.timer_families.end(),
            [](const NamedTimerFamily& a, const NamedTimerFamily& b) { return a.id < b.id; });
  node.needs_time_sorted_input = payload.requires_time_sorted_input();
  node.is_stateful = !payload.state_specs().empty() || !node.timer_families.empty() ||
                     node.needs_time_sorted_input;
  return absl::OkStatus();
}

absl::StatusOr<size_t> FindOutput(const Node& stream, const std::string& tag) {
  for (size_t i = 0; i < stream.outputs.size(); ++i) {
    if (stream.outputs[i].tag == tag || (tag.empty() && stream.outputs.size() == 1)) return i;
  }
  return stream.label.Refuse(
      Format("has an event for the output '{}', which it lacks. Add that output.", tag));
}

absl::StatusOr<std::string> EncodeElements(const EventProto::AddElements& event,
                                           const CoderSpec& coder, const Node& stream) {
  ByteWriter values;
  for (const auto& element : event.elements()) {
    PutWindowedHeader(values, Timestamp::FromMillis(element.timestamp()), /*window=*/"", {});
    if (!PutOuterValue(values, coder, stream.test_stream_coder, element.encoded_element())) {
      return stream.label.Refuse(
          Format("has an element that its coder {} cannot read. Encode it with that.", coder.urn));
    }
  }
  return values.Release();
}

absl::StatusOr<TestStreamEvent> ReadEvent(const EventProto& proto, const CoderSpec& coder,
                                          const Node& stream) {
  TestStreamEvent event;
  if (proto.has_element_event()) {
    JOIST_ASSIGN_OR_RETURN(event.output, FindOutput(stream, proto.element_event().tag()));
    JOIST_ASSIGN_OR_RETURN(event.values, EncodeElements(proto.element_event(), coder, stream));
  } else if (proto.has_watermark_event()) {
    event.kind = TestStreamEvent::Kind::kWatermark;
    event.watermark = Timestamp::FromMillis(proto.watermark_event().new_watermark());
    JOIST_ASSIGN_OR_RETURN(event.output, FindOutput(stream, proto.watermark_event().tag()));
  } else if (proto.has_processing_time_event()) {
    event.kind = TestStreamEvent::Kind::kProcessingTime;
    event.advance = Duration(proto.processing_time_event().advance_duration());
  } else {
    return stream.label.Refuse("has an event of a kind that Joist lacks. Remove it.");
  }
  return event;
}

}  // namespace

absl::Status ReadHorizon(const std::string& payload, Node& node) {
  int64_t millis = 0;
  if (!absl::SimpleAtoi(payload, &millis) || millis < 0) {
    return node.label.Refuse(
        "has no valid horizon. Give it a payload of milliseconds, as decimal digits.");
  }
  node.horizon = Duration(millis);
  node.is_stateful = true;
  return absl::OkStatus();
}

bool HasParDoPayload(const std::string& transform_urn) {
  return transform_urn == urn::kParDo || transform_urn == urn::kPairWithRestriction ||
         transform_urn == urn::kSplitAndSize || transform_urn == urn::kProcessSized;
}

bool HasCombinePayload(const std::string& transform_urn) {
  return transform_urn == urn::kCombineGroupedValues || transform_urn == urn::kPrecombine ||
         transform_urn == urn::kMergeAccumulators || transform_urn == urn::kExtractOutputs ||
         transform_urn == urn::kConvertToAccumulators ||
         transform_urn == urn::kPrecombineIntoPacks || transform_urn == urn::kMergePacks;
}

std::vector<std::string> CoderIdsIn(const pipeline_pb::ParDoPayload& payload) {
  std::vector<std::string> ids = {payload.restriction_coder_id()};
  for (const auto& [name, cell] : payload.state_specs()) {
    for (std::string& id : CoderIdsIn(cell)) ids.push_back(std::move(id));
  }
  std::erase(ids, "");
  return ids;
}

absl::StatusOr<CoderSpec> ReadCoder(const CoderMap& coders, const std::string& id,
                                    const Label& user) {
  absl::StatusOr<CoderSpec> coder = CoderFromProto(coders, id);
  if (coder.ok()) return coder;
  return user.Refuse(Format("has an unusable coder: {}", coder.status().message()));
}

absl::Status ReadParDo(const std::string& payload, const CoderMap& coders, Node& node) {
  pipeline_pb::ParDoPayload par_do;
  JOIST_RETURN_IF_ERROR(Parse(payload, node.label, par_do));
  for (const std::string& id : CoderIdsIn(par_do)) {
    JOIST_ASSIGN_OR_RETURN(CoderSpec coder, ReadCoder(coders, id, node.label));
    if (id == par_do.restriction_coder_id()) node.restriction_coder = std::move(coder);
  }
  node.needs_stable_input = par_do.requires_stable_input();
  JOIST_RETURN_IF_ERROR(ReadSideInputs(par_do, node));
  return ReadStateAndTimers(par_do, node);
}

absl::Status ReadTestStream(const std::string& payload, const CoderMap& coders, Node& node) {
  pipeline_pb::TestStreamPayload stream;
  JOIST_RETURN_IF_ERROR(Parse(payload, node.label, stream));
  if (!stream.endpoint().url().empty()) {
    return node.label.Refuse(
        "takes its events from a service, which Joist lacks. List them in the TestStream itself.");
  }
  JOIST_ASSIGN_OR_RETURN(const CoderSpec coder, ReadCoder(coders, stream.coder_id(), node.label));
  node.test_stream_coder = WireCoderForOuterValues(coder);
  for (const EventProto& proto : stream.events()) {
    JOIST_ASSIGN_OR_RETURN(TestStreamEvent event, ReadEvent(proto, coder, node));
    node.test_stream.push_back(std::move(event));
  }
  return absl::OkStatus();
}

absl::StatusOr<CoderSpec> ReadAccumulatorCoder(const std::string& payload, const CoderMap& coders,
                                               const Label& combiner) {
  pipeline_pb::CombinePayload combine;
  JOIST_RETURN_IF_ERROR(Parse(payload, combiner, combine));
  return ReadCoder(coders, combine.accumulator_coder_id(), combiner);
}

}  // namespace joist::internal
