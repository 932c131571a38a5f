// How any grouping numbers and writes its panes.
#pragma once

#include <cstdint>
#include <limits>

#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"
#include "keyed/window_record.h"

namespace joist::internal {

// What the window's next pane would be, at the moment that `context` describes.
inline PaneInfo NextPane(const KeyedContext& context, const KeyedWindow& window,
                         const WindowRecord& record, bool is_last) {
  PaneInfo pane = {.is_first = record.panes == 0,
                   .is_last = is_last,
                   .timing = PaneInfo::Timing::kOnTime,
                   .index = record.panes,
                   .non_speculative_index = record.non_speculative_panes};
  if (record.non_speculative_panes > 0 || window.max_timestamp < context.output_watermark) {
    pane.timing = PaneInfo::Timing::kLate;
  } else if (window.max_timestamp >= context.input_watermark) {
    pane.timing = PaneInfo::Timing::kEarly;
    pane.non_speculative_index = -1;
  }
  return pane;
}

// Notes that `pane` was emitted.
inline void CountPane(WindowRecord& record, const PaneInfo& pane) {
  ++record.panes;
  if (pane.timing != PaneInfo::Timing::kEarly) ++record.non_speculative_panes;
}

// Writes an iterable of the `count` values that put_values() writes to `out`.
template <typename PutValues>
void PutIterable(ByteWriter& out, int64_t count, const PutValues& put_values) {
  const bool fits_header = count <= std::numeric_limits<int32_t>::max();
  out.PutBigEndian(static_cast<uint32_t>(fits_header ? count : -1));
  if (!fits_header) out.PutVarint(static_cast<uint64_t>(count));
  put_values();
  if (!fits_header) out.PutVarint(0);
}

}  // namespace joist::internal
