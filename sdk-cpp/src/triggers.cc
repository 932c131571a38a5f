#include "joist/triggers.h"

namespace joist {

using Kind = internal::Trigger::Kind;

const internal::Trigger& internal::SpecOf(const joist::Trigger& trigger) { return trigger.spec_; }

Trigger::Trigger(Kind kind, const std::vector<Trigger>& children) {
  spec_.kind = kind;
  for (const Trigger& child : children) spec_.children.push_back(child.spec_);
}

Trigger Trigger::OrFinally(const Trigger& last) const { return {Kind::kOrFinally, {*this, last}}; }

AfterWatermark::AfterWatermark() : Trigger(Kind::kAfterEndOfWindow, {Never(), Never()}) {}

AfterWatermark AfterWatermark::WithEarlyFirings(const Trigger& early) const {
  AfterWatermark copy = *this;
  copy.spec_.children[0] = internal::SpecOf(early);
  return copy;
}

AfterWatermark AfterWatermark::WithLateFirings(const Trigger& late) const {
  AfterWatermark copy = *this;
  copy.spec_.children[1] = internal::SpecOf(late);
  copy.spec_.has_late_firings = true;
  return copy;
}

AfterCount::AfterCount(int32_t count) : Trigger(Kind::kElementCount) {
  spec_.element_count = count;
}

AfterProcessingTime::AfterProcessingTime(Duration delay) : Trigger(Kind::kAfterProcessingTime) {
  spec_.time_steps.push_back({.delay = delay});
}

AfterProcessingTime AfterProcessingTime::AlignedTo(Duration period, Duration offset) const {
  AfterProcessingTime copy = *this;
  copy.spec_.time_steps.push_back({.period = period, .offset = offset});
  return copy;
}

Repeatedly::Repeatedly(const Trigger& trigger) : Trigger(Kind::kRepeat, {trigger}) {}
AfterAll::AfterAll(const std::vector<Trigger>& triggers) : Trigger(Kind::kAfterAll, triggers) {}
AfterAny::AfterAny(const std::vector<Trigger>& triggers) : Trigger(Kind::kAfterAny, triggers) {}
AfterEach::AfterEach(const std::vector<Trigger>& triggers) : Trigger(Kind::kAfterEach, triggers) {}
Always::Always() : Trigger(Kind::kAlways) {}
Never::Never() : Trigger(Kind::kNever) {}

}  // namespace joist
