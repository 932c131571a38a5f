// The arithmetic of fixed, sliding and session windows.
#pragma once

#include <compare>
#include <cstdint>

#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist::internal {

// Says which windows a time is in. Starts are left in milliseconds, since one may lie before
// Timestamp::Min().
struct WindowRule {
  friend auto operator<=>(const WindowRule&, const WindowRule&) = default;

  bool is_of_sessions() const { return period == Duration(0); }
  bool leaves_gaps() const { return size < period; }

  // The start of the latest window that does not start after `time`.
  int64_t LatestStart(int64_t time) const {
    if (is_of_sessions()) return time;
    const int64_t past = (time - offset.count()) % period.count();
    return time - (past < 0 ? past + period.count() : past);
  }

  IntervalWindow WindowFrom(int64_t start) const {
    return {Timestamp::FromMillis(start), Timestamp::FromMillis(start + size.count())};
  }

  // The times [start, end) that are in the very same windows as each other.
  struct Slice {
    int64_t start = 0;
    int64_t end = 0;
  };

  // Not for sessions.
  Slice SliceAt(int64_t time) const;

  Duration size{0};
  Duration period{0};  // Zero for sessions.
  Duration offset{0};  // Shorter than the period.
};

}  // namespace joist::internal
