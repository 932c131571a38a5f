// Window functions, for WindowInto. One of your own is a plain struct with these const methods:
//
//   Windows Assign(Timestamp time);  or  Windows Assign(const T& element, Timestamp time);
//       Any container of IntervalWindow. An element in no window disappears.
//   std::vector<WindowMerge> Merge(const std::vector<IntervalWindow>& sorted);
//       Only if windows merge. It is given those of one key.
//   IntervalWindow SideInputWindow(const IntervalWindow& main);
//       Only if the collection is used as a side input: the window that a main input's reads.
#pragma once

#include <array>
#include <vector>

#include "joist/harness/element_info.h"
#include "joist/harness/window_operators.h"

namespace joist {

// One window for all time, which is where elements start.
struct GlobalWindows {
  static std::array<IntervalWindow, 1> Assign(Timestamp /*time*/) { return {ElementInfo().window}; }
};

// Windows of `size` that start at `offset` plus a multiple of `size`.
struct FixedWindows {
  std::array<IntervalWindow, 1> Assign(Timestamp time) const;
  IntervalWindow SideInputWindow(const IntervalWindow& main) const;

  Duration size{0};
  Duration offset{0};
};

// Windows of `size` that start at `offset` plus a multiple of `period`. They overlap if the period
// is shorter than the size, and leave gaps if it is longer.
struct SlidingWindows {
  std::vector<IntervalWindow> Assign(Timestamp time) const;

  // The earliest window that does not end before `main`.
  IntervalWindow SideInputWindow(const IntervalWindow& main) const;

  Duration size{0};
  Duration period{0};
  Duration offset{0};
};

// For each key, runs of elements that are less than `gap` apart.
struct Sessions {
  std::array<IntervalWindow, 1> Assign(Timestamp time) const { return {{{time, time + gap}}}; }

  Duration gap{0};
};

namespace internal {

template <>
struct StandardRule<FixedWindows> {
  static WindowRule Of(const FixedWindows& fn) { return {fn.size, fn.size, fn.offset % fn.size}; }
};

template <>
struct StandardRule<SlidingWindows> {
  static WindowRule Of(const SlidingWindows& fn) {
    return {fn.size, fn.period, fn.offset % fn.period};
  }
};

template <>
struct StandardRule<Sessions> {
  static WindowRule Of(const Sessions& fn) { return {.size = fn.gap}; }
};

}  // namespace internal
}  // namespace joist
