#include "expansion/foreign_output.h"

#include "beam/window_fns.pb.h"
#include "joist/harness/coder_match.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/status.h"
#include "joist/model/windowing_conversion.h"
#include "joist/transforms/window_into.h"

namespace joist::internal {
namespace {

// C++'s function stands in for the other SDK's. It is only ever asked for a side input's window,
// so the type of the elements does not matter.
template <typename WindowFn>
void Describe(const WindowFn& fn, WindowingNode& node) {
  node.function = Registered<WindowFunction<Bytes, WindowFn>>::Payload(fn);
  node.maps_windows = MapsWindows<WindowFn>;
  DescribeWindows(fn, node);
}

template <typename Payload>
Payload Parse(const pipeline_pb::FunctionSpec& fn) {
  Payload payload;
  payload.ParseFromString(fn.payload());  // If not, CheckWindowing() refuses a size of zero.
  return payload;
}

template <typename Payload>
Duration OffsetOf(const Payload& payload) {
  return TimestampFromProto(payload.offset()) - Timestamp();
}

absl::Status ReadWindowFn(const pipeline_pb::FunctionSpec& fn, WindowingNode& node) {
  if (fn.urn() == urn::kFixedWindows) {
    const auto fixed = Parse<pipeline_pb::FixedWindowsPayload>(fn);
    Describe(FixedWindows{DurationFromProto(fixed.size()), OffsetOf(fixed)}, node);
  } else if (fn.urn() == urn::kSlidingWindows) {
    const auto sliding = Parse<pipeline_pb::SlidingWindowsPayload>(fn);
    Describe(SlidingWindows{DurationFromProto(sliding.size()), DurationFromProto(sliding.period()),
                            OffsetOf(sliding)},
             node);
  } else if (fn.urn() == urn::kSessionWindows) {
    const auto sessions = Parse<pipeline_pb::SessionWindowsPayload>(fn);
    Describe(Sessions{DurationFromProto(sessions.gap_size())}, node);
  } else if (fn.urn() != urn::kGlobalWindows) {
    return absl::InvalidArgumentError(
        Format("its window function is a '{}', and only global, fixed, sliding and session windows "
               "cross between languages",
               fn.urn()));
  }
  return absl::OkStatus();
}

absl::StatusOr<WindowingNode> ReadWindowing(const pipeline_pb::WindowingStrategy& strategy) {
  const std::optional<Windowing> rules = WindowingFromProto(strategy);
  if (!rules) return absl::InvalidArgumentError("its trigger is incomplete or not a standard one");
  WindowingNode node{
      .rules = *rules,
      .is_merged = strategy.merge_status() == pipeline_pb::MergeStatus::ALREADY_MERGED};
  JOIST_RETURN_IF_ERROR(ReadWindowFn(strategy.window_fn(), node));
  return node;
}

}  // namespace

absl::StatusOr<CollectionRef> AddForeignOutput(Graph& graph,
                                               const pipeline_pb::Components& components,
                                               const std::string& id, const CoderSpec& native) {
  const auto found = components.pcollections().find(id);
  if (found == components.pcollections().end() ||
      !components.windowing_strategies().contains(found->second.windowing_strategy_id())) {
    return absl::InvalidArgumentError("the other SDK did not describe it");
  }
  const pipeline_pb::PCollection& collection = found->second;
  JOIST_ASSIGN_OR_RETURN(CoderSpec coder,
                         CoderFromProto(components.coders(), collection.coder_id()));
  if (const absl::Status readable = CheckReadable(coder, native); !readable.ok()) {
    return absl::InvalidArgumentError(
        Format("{}. Give it the same portable type in both languages", ToStd(readable.message())));
  }
  JOIST_ASSIGN_OR_RETURN(
      WindowingNode windowing,
      ReadWindowing(components.windowing_strategies().at(collection.windowing_strategy_id())));
  CheckWindowing(windowing, graph);
  graph.SetOutputWindowing(std::move(windowing));
  graph.current().is_unbounded = collection.is_bounded() == pipeline_pb::IsBounded::UNBOUNDED;
  return graph.AddOutput(std::move(coder));
}

}  // namespace joist::internal
