#include "joist/harness/window_rule.h"

namespace joist::internal {

// In each period one window starts, and one ends.
WindowRule::Slice WindowRule::SliceAt(int64_t time) const {
  const int64_t start = LatestStart(time);
  const int64_t ending = size == period ? start : start + size.count() % period.count();
  return time < ending ? Slice{start, ending} : Slice{ending, start + period.count()};
}

}  // namespace joist::internal
