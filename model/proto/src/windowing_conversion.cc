#include "joist/model/windowing_conversion.h"

#include <utility>
#include <vector>

#include "beam/runner_api.pb.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using TriggerProto = pipeline_pb::Trigger;
using Kind = Trigger::Kind;

// Protobuf's parser limits how deeply triggers nest.
std::optional<Trigger> ReadTrigger(const TriggerProto& proto);

template <typename Protos>
std::optional<Trigger> Composite(Kind kind, const Protos& children) {
  Trigger trigger{.kind = kind};
  for (const TriggerProto& proto : children) {
    std::optional<Trigger> child = ReadTrigger(proto);
    if (!child) return std::nullopt;
    trigger.children.push_back(*std::move(child));
  }
  if (trigger.children.empty()) return std::nullopt;
  return trigger;
}

bool IsSet(const TriggerProto& proto) {
  return proto.trigger_case() != TriggerProto::TRIGGER_NOT_SET;
}

std::optional<Trigger> ReadAfterEndOfWindow(const TriggerProto::AfterEndOfWindow& proto) {
  TriggerProto never;
  never.mutable_never();
  const bool has_late_firings = IsSet(proto.late_firings());
  std::optional<Trigger> trigger =
      Composite(Kind::kAfterEndOfWindow,
                std::vector{IsSet(proto.early_firings()) ? proto.early_firings() : never,
                            has_late_firings ? proto.late_firings() : never});
  if (trigger) trigger->has_late_firings = has_late_firings;
  return trigger;
}

std::optional<Trigger> ReadAfterProcessingTime(const TriggerProto::AfterProcessingTime& proto) {
  Trigger trigger{.kind = Kind::kAfterProcessingTime};
  for (const pipeline_pb::TimestampTransform& step : proto.timestamp_transforms()) {
    if (step.has_align_to() && step.align_to().period() <= 0) return std::nullopt;
    trigger.time_steps.push_back({.delay = Duration(step.delay().delay_millis()),
                                  .period = Duration(step.align_to().period()),
                                  .offset = Duration(step.align_to().offset())});
  }
  return trigger;
}

std::optional<Trigger> ReadTrigger(const TriggerProto& proto) {
  switch (proto.trigger_case()) {
    case TriggerProto::kDefault:
      return Trigger{};
    case TriggerProto::kAlways:
      return Trigger{.kind = Kind::kAlways};
    case TriggerProto::kNever:
      return Trigger{.kind = Kind::kNever};
    case TriggerProto::kElementCount:
      return Trigger{.kind = Kind::kElementCount,
                     .element_count = proto.element_count().element_count()};
    case TriggerProto::kAfterProcessingTime:
      return ReadAfterProcessingTime(proto.after_processing_time());
    case TriggerProto::kAfterSynchronizedProcessingTime:
      return Trigger{.kind = Kind::kAfterSynchronizedProcessingTime};
    case TriggerProto::kAfterEndOfWindow:
      return ReadAfterEndOfWindow(proto.after_end_of_window());
    case TriggerProto::kAfterAll:
      return Composite(Kind::kAfterAll, proto.after_all().subtriggers());
    case TriggerProto::kAfterAny:
      return Composite(Kind::kAfterAny, proto.after_any().subtriggers());
    case TriggerProto::kAfterEach:
      return Composite(Kind::kAfterEach, proto.after_each().subtriggers());
    case TriggerProto::kOrFinally:
      return Composite(Kind::kOrFinally,
                       std::vector{proto.or_finally().main(), proto.or_finally().finally()});
    case TriggerProto::kRepeat:
      return Composite(Kind::kRepeat, std::vector{proto.repeat().subtrigger()});
    case TriggerProto::TRIGGER_NOT_SET:
      break;
  }
  return std::nullopt;
}

Windowing::Merging ReadMerging(const pipeline_pb::WindowingStrategy& proto) {
  if (proto.merge_status() != pipeline_pb::MergeStatus::NEEDS_MERGE) {
    return Windowing::Merging::kNone;
  }
  return proto.window_fn().urn() == urn::kSessionWindows ? Windowing::Merging::kOverlapping
                                                         : Windowing::Merging::kBySdk;
}

Windowing::OutputTime ReadOutputTime(pipeline_pb::OutputTime::Enum time) {
  using OutputTime = Windowing::OutputTime;
  if (time == pipeline_pb::OutputTime::EARLIEST_IN_PANE) return OutputTime::kEarliestInPane;
  if (time == pipeline_pb::OutputTime::LATEST_IN_PANE) return OutputTime::kLatestInPane;
  return OutputTime::kEndOfWindow;
}

}  // namespace

std::optional<Windowing> WindowingFromProto(const pipeline_pb::WindowingStrategy& proto) {
  std::optional<Trigger> trigger = proto.has_trigger() ? ReadTrigger(proto.trigger()) : Trigger{};
  if (!trigger) return std::nullopt;
  const bool accumulates = proto.accumulation_mode() == pipeline_pb::AccumulationMode::ACCUMULATING;
  return Windowing{.merging = ReadMerging(proto),
                   .trigger = *std::move(trigger),
                   .accumulation = accumulates ? Windowing::Accumulation::kAccumulating
                                               : Windowing::Accumulation::kDiscarding,
                   .output_time = ReadOutputTime(proto.output_time()),
                   .allowed_lateness = Duration(proto.allowed_lateness()),
                   .emit_empty_on_time_pane =
                       proto.on_time_behavior() != pipeline_pb::OnTimeBehavior::FIRE_IF_NONEMPTY,
                   .emit_empty_final_pane =
                       proto.closing_behavior() == pipeline_pb::ClosingBehavior::EMIT_ALWAYS};
}

}  // namespace joist::internal
