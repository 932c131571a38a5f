#include "joist/transforms/periodic_impulse.h"

#include "joist/transforms/pardo.h"
#include "transforms/ticks.h"

namespace joist {
namespace {

struct TimeOfTick {
  Timestamp operator()(int64_t /*tick*/, const ElementInfo& info) const { return info.timestamp; }
};

}  // namespace

PeriodicImpulse PeriodicImpulse::StartingAt(Timestamp start) const {
  PeriodicImpulse copy = *this;
  copy.start_ = start;
  return copy;
}

PeriodicImpulse PeriodicImpulse::Until(Timestamp end) const {
  PeriodicImpulse copy = *this;
  copy.end_ = end;
  return copy;
}

PCollection<Timestamp> PeriodicImpulse::Expand(const PBegin& begin) const {
  if (interval_ <= Duration(0)) {
    internal::Access::GraphOf(begin).Refuse("its interval must be positive");
  }
  return internal::Ticks(begin, {.period = interval_, .start = start_, .end = end_}) |
         Named("Times", Map(TimeOfTick()));
}

}  // namespace joist
