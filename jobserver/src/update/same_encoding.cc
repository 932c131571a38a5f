#include "update/same_encoding.h"

#include <algorithm>
#include <tuple>

#include <google/protobuf/util/message_differencer.h>

#include "beam/schema.pb.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

bool IsSameSchema(const std::string& a, const std::string& b) {
  pipeline_pb::Schema first;
  pipeline_pb::Schema second;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.IgnoreField(pipeline_pb::Schema::descriptor()->FindFieldByName("id"));
  return first.ParseFromString(a) && second.ParseFromString(b) &&
         differencer.Compare(first, second);
}

bool IsSameStep(const Trigger::TimeStep& a, const Trigger::TimeStep& b) {
  return std::tie(a.delay, a.period, a.offset) == std::tie(b.delay, b.period, b.offset);
}

}  // namespace

bool IsSameCoder(const CoderSpec& a, const CoderSpec& b) {
  return a.urn == b.urn && std::ranges::equal(a.components, b.components, IsSameCoder) &&
         (a.payload == b.payload ||
          (a.urn == urn::kRowCoder && IsSameSchema(a.payload, b.payload)));
}

bool AreSameCoders(const ValueCoders& a, const ValueCoders& b) {
  return IsSameCoder(a.element, b.element) && IsSameCoder(a.window, b.window);
}

bool IsSameTrigger(const Trigger& a, const Trigger& b) {
  return a.kind == b.kind && a.element_count == b.element_count &&
         a.has_late_firings == b.has_late_firings &&
         std::ranges::equal(a.time_steps, b.time_steps, IsSameStep) &&
         std::ranges::equal(a.children, b.children, IsSameTrigger);
}

bool AreSameRules(const Windowing& a, const Windowing& b) {
  const auto rules = [](const Windowing& each) {
    return std::tie(each.merging, each.accumulation, each.output_time, each.allowed_lateness,
                    each.emit_empty_on_time_pane, each.emit_empty_final_pane);
  };
  return rules(a) == rules(b);
}

bool IsSameWindowFn(const pipeline_pb::FunctionSpec& a, const pipeline_pb::FunctionSpec& b) {
  const bool is_standard = a.urn() == urn::kFixedWindows || a.urn() == urn::kSlidingWindows ||
                           a.urn() == urn::kSessionWindows;
  return a.urn() == b.urn() && (!is_standard || a.payload() == b.payload());
}

}  // namespace joist::internal
