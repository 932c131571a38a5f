#include "submit/streaming_protos.h"

#include "beam/window_fns.pb.h"
#include "joist/harness/names.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

void WriteTimeSteps(const Trigger& trigger, pipeline_pb::Trigger::AfterProcessingTime& out) {
  for (const Trigger::TimeStep& step : trigger.time_steps) {
    pipeline_pb::TimestampTransform& transform = *out.add_timestamp_transforms();
    if (step.period == Duration(0)) {
      transform.mutable_delay()->set_delay_millis(step.delay.count());
    } else {
      transform.mutable_align_to()->set_period(step.period.count());
      transform.mutable_align_to()->set_offset(step.offset.count());
    }
  }
}

void WriteTrigger(const Trigger& trigger, pipeline_pb::Trigger& out) {
  const std::vector<Trigger>& children = trigger.children;
  const auto write_list = [&](auto* list) {
    for (const Trigger& child : children) WriteTrigger(child, *list->add_subtriggers());
  };
  switch (trigger.kind) {
    case Trigger::Kind::kDefault:
      out.mutable_default_();
      return;
    case Trigger::Kind::kAlways:
      out.mutable_always();
      return;
    case Trigger::Kind::kNever:
      out.mutable_never();
      return;
    case Trigger::Kind::kAfterSynchronizedProcessingTime:
      out.mutable_after_synchronized_processing_time();
      return;
    case Trigger::Kind::kElementCount:
      return out.mutable_element_count()->set_element_count(
          static_cast<int32_t>(trigger.element_count));
    case Trigger::Kind::kAfterProcessingTime:
      return WriteTimeSteps(trigger, *out.mutable_after_processing_time());
    case Trigger::Kind::kAfterEndOfWindow: {
      auto& after_end = *out.mutable_after_end_of_window();
      if (children[0].kind != Trigger::Kind::kNever) {
        WriteTrigger(children[0], *after_end.mutable_early_firings());
      }
      if (trigger.has_late_firings) WriteTrigger(children[1], *after_end.mutable_late_firings());
      return;
    }
    case Trigger::Kind::kAfterAll:
      return write_list(out.mutable_after_all());
    case Trigger::Kind::kAfterAny:
      return write_list(out.mutable_after_any());
    case Trigger::Kind::kAfterEach:
      return write_list(out.mutable_after_each());
    case Trigger::Kind::kOrFinally:
      WriteTrigger(children[0], *out.mutable_or_finally()->mutable_main());
      return WriteTrigger(children[1], *out.mutable_or_finally()->mutable_finally());
    case Trigger::Kind::kRepeat:
      return WriteTrigger(children[0], *out.mutable_repeat()->mutable_subtrigger());
  }
}

std::string WindowFnPayload(const WindowingNode& windowing) {
  const auto with_size_and_offset = [&](auto payload) {
    *payload.mutable_size() = DurationToProto(windowing.size);
    *payload.mutable_offset() = TimestampToProto(Timestamp() + windowing.offset);
    return payload;
  };
  if (windowing.urn == urn::kFixedWindows) {
    return with_size_and_offset(pipeline_pb::FixedWindowsPayload()).SerializeAsString();
  }
  if (windowing.urn == urn::kSlidingWindows) {
    auto payload = with_size_and_offset(pipeline_pb::SlidingWindowsPayload());
    *payload.mutable_period() = DurationToProto(windowing.period);
    return payload.SerializeAsString();
  }
  if (windowing.urn == urn::kSessionWindows) {
    pipeline_pb::SessionWindowsPayload payload;
    *payload.mutable_gap_size() = DurationToProto(windowing.size);
    return payload.SerializeAsString();
  }
  return windowing.is_global() ? "" : windowing.function;
}

pipeline_pb::MergeStatus::Enum MergeStatusOf(const WindowingNode& windowing) {
  if (windowing.is_merged) return pipeline_pb::MergeStatus::ALREADY_MERGED;
  return windowing.rules.merging == Windowing::Merging::kNone
             ? pipeline_pb::MergeStatus::NON_MERGING
             : pipeline_pb::MergeStatus::NEEDS_MERGE;
}

pipeline_pb::OutputTime::Enum OutputTimeOf(const Windowing& rules) {
  switch (rules.output_time) {
    case Windowing::OutputTime::kEarliestInPane:
      return pipeline_pb::OutputTime::EARLIEST_IN_PANE;
    case Windowing::OutputTime::kLatestInPane:
      return pipeline_pb::OutputTime::LATEST_IN_PANE;
    case Windowing::OutputTime::kEndOfWindow:
      break;
  }
  return pipeline_pb::OutputTime::END_OF_WINDOW;
}

pipeline_pb::StateSpec StateSpecOf(const CellSpec& cell, CoderTable& coders) {
  pipeline_pb::StateSpec spec;
  const std::string value_coder = coders.Add(cell.value);
  if (cell.kind == CellSpec::Kind::kMultimap) {
    spec.mutable_protocol()->set_urn(urn::kMultimapState);
    spec.mutable_multimap_spec()->set_key_coder_id(coders.Add(cell.key));
    spec.mutable_multimap_spec()->set_value_coder_id(value_coder);
  } else if (cell.kind == CellSpec::Kind::kOrderedList) {
    spec.mutable_protocol()->set_urn(urn::kOrderedListState);
    spec.mutable_ordered_list_spec()->set_element_coder_id(value_coder);
  } else {
    spec.mutable_protocol()->set_urn(urn::kBagState);
    spec.mutable_bag_spec()->set_element_coder_id(value_coder);
  }
  return spec;
}

}  // namespace

CoderSpec WindowCoderOf(const WindowingNode& windowing) {
  return {.urn = windowing.is_global() ? urn::kGlobalWindowCoder : urn::kIntervalWindowCoder};
}

pipeline_pb::WindowingStrategy ToProto(const WindowingNode& windowing, CoderTable& coders) {
  const Windowing& rules = windowing.rules;
  pipeline_pb::WindowingStrategy out;
  out.mutable_window_fn()->set_urn(windowing.urn.empty() ? kCppFunctionUrn : windowing.urn);
  out.mutable_window_fn()->set_payload(WindowFnPayload(windowing));
  out.set_merge_status(MergeStatusOf(windowing));
  out.set_window_coder_id(coders.Add(WindowCoderOf(windowing)));
  WriteTrigger(rules.trigger, *out.mutable_trigger());
  out.set_accumulation_mode(rules.accumulation == Windowing::Accumulation::kDiscarding
                                ? pipeline_pb::AccumulationMode::DISCARDING
                                : pipeline_pb::AccumulationMode::ACCUMULATING);
  out.set_output_time(OutputTimeOf(rules));
  out.set_allowed_lateness(rules.allowed_lateness.count());
  out.set_closing_behavior(rules.emit_empty_final_pane
                               ? pipeline_pb::ClosingBehavior::EMIT_ALWAYS
                               : pipeline_pb::ClosingBehavior::EMIT_IF_NONEMPTY);
  out.set_on_time_behavior(rules.emit_empty_on_time_pane
                               ? pipeline_pb::OnTimeBehavior::FIRE_ALWAYS
                               : pipeline_pb::OnTimeBehavior::FIRE_IF_NONEMPTY);
  out.set_assigns_to_one_window(!windowing.urn.empty() && windowing.urn != urn::kSlidingWindows);
  return out;
}

pipeline_pb::PCollection ToProto(const CollectionNode& node, const std::string& windowing_id,
                                 CoderTable& coders) {
  pipeline_pb::PCollection collection;
  collection.set_unique_name(node.name);
  collection.set_coder_id(coders.Add(node.coder));
  collection.set_is_bounded(node.is_bounded ? pipeline_pb::IsBounded::BOUNDED
                                            : pipeline_pb::IsBounded::UNBOUNDED);
  collection.set_windowing_strategy_id(windowing_id);
  return collection;
}

void WriteCells(const std::vector<CellSpec>& cells, const ValueCoders& input, CoderTable& coders,
                pipeline_pb::ParDoPayload& payload) {
  for (const CellSpec& cell : cells) {
    const bool is_event_timer = cell.kind == CellSpec::Kind::kEventTimer;
    if (!is_event_timer && cell.kind != CellSpec::Kind::kProcessingTimer) {
      (*payload.mutable_state_specs())[cell.name] = StateSpecOf(cell, coders);
      continue;
    }
    const CoderSpec timer{.urn = urn::kTimerCoder,
                          .components = {input.element.components.at(0), input.window}};
    pipeline_pb::TimerFamilySpec& family = (*payload.mutable_timer_family_specs())[cell.name];
    family.set_time_domain(is_event_timer ? pipeline_pb::TimeDomain::EVENT_TIME
                                          : pipeline_pb::TimeDomain::PROCESSING_TIME);
    family.set_timer_family_coder_id(coders.Add(timer));
    if (cell.name == kWindowExpirationFamily) {
      payload.set_on_window_expiration_timer_family_spec(cell.name);
    }
  }
}

pipeline_pb::TestStreamPayload ToProto(const std::vector<ScriptStep>& script, CoderTable& coders) {
  pipeline_pb::TestStreamPayload payload;
  payload.set_coder_id(coders.Add({.urn = urn::kBytesCoder}));
  for (const ScriptStep& step : script) {
    pipeline_pb::TestStreamPayload::Event& event = *payload.add_events();
    if (step.watermark) {
      event.mutable_watermark_event()->set_new_watermark(step.watermark->millis());
    } else if (step.processing_time) {
      event.mutable_processing_time_event()->set_advance_duration(step.processing_time->count());
    } else {
      auto& added = *event.mutable_element_event();
      for (const auto& [time, encoded] : step.elements) {
        pipeline_pb::TestStreamPayload::TimestampedElement& element = *added.add_elements();
        element.set_timestamp(time.millis());
        element.set_encoded_element(encoded);
      }
    }
  }
  return payload;
}

}  // namespace joist::internal
