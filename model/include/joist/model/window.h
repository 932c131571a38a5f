// Windows and panes.
#pragma once

#include <compare>
#include <cstdint>

#include "joist/model/time.h"

namespace joist {

// The span of event time [start, end).
struct IntervalWindow {
  constexpr Timestamp MaxTimestamp() const { return end - Duration(1); }

  // Windows that only touch do not overlap.
  constexpr bool Overlaps(const IntervalWindow& other) const {
    return start < other.end && other.start < end;
  }

  friend constexpr auto operator<=>(const IntervalWindow&, const IntervalWindow&) = default;

  Timestamp start;
  Timestamp end;
};

// Which firing of its window a value belongs to. The default is that of a value never grouped.
struct PaneInfo {
  enum class Timing : uint8_t { kEarly = 0, kOnTime = 1, kLate = 2, kUnknown = 3 };

  friend constexpr bool operator==(const PaneInfo&, const PaneInfo&) = default;

  bool is_first = true;
  bool is_last = true;
  Timing timing = Timing::kUnknown;
  int64_t index = 0;
  int64_t non_speculative_index = 0;  // -1 while early.
};

}  // namespace joist
