// The processing time of a job that has a TestStream.
#pragma once

#include <algorithm>

#include "joist/model/time.h"

namespace joist::internal {

// A TestStream may advance its clock to infinity, but timers that are set then need a later time.
inline Timestamp AdvancedTestTime(Timestamp test_time, Duration by) {
  constexpr Timestamp kLatest = Timestamp::FromMillis(Timestamp::Max().millis() / 2);
  return std::max(test_time, std::min(test_time + by, kLatest));
}

}  // namespace joist::internal
