#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "bundle/slice_feed.h"
#include "grouping/large_groups.h"
#include "joist/model/bytes.h"
#include "joist/model/layout.h"
#include "joist/model/wire.h"
#include "sorting/sorter.h"
#include "stage_context.h"
#include "storage/pages.h"

namespace joist::internal {

inline bool MergesOverlapping(const Stage& stage, const WindowLayout& window) {
  return stage.windowing.merging == Windowing::Merging::kOverlapping && window.is_interval();
}

// The subkey of a window that MergesOverlapping(): its start and its end, so that windows that
// overlap come together. Any other window is its own subkey.
inline std::string_view SpanSubkey(std::string_view window, ByteWriter& scratch) {
  ByteReader in(window);
  const IntervalWindow span = GetIntervalWindow(in);
  scratch.Clear();
  PutTimestamp(scratch, span.start);
  PutTimestamp(scratch, span.end);
  return scratch.view();
}

// Turns segments that are sorted by key and window into windowed kv(key, iterable(value)).
class GroupReader final : public SliceReader {
 public:
  GroupReader(const StageContext& context, const WindowLayout& window,
              std::unique_ptr<Sorter> sorted, LargeGroups& large_groups);

  absl::Status Skip(int64_t groups);
  absl::StatusOr<int64_t> Read(int64_t limit, ByteWriter& out) override;

 private:
  // Starts a group with the current segment.
  void BeginGroup();

  // Moves to the next segment, and returns whether that is part of the group.
  bool ExtendGroup();

  absl::Status ReadGroup(ByteWriter& out);
  absl::Status CollectValues();
  void PutHeader(ByteWriter& out);

  const StageContext& context_;
  const WindowLayout& window_layout_;
  const bool merges_;
  const std::unique_ptr<Sorter> sorted_;
  const std::unique_ptr<SegmentCursor> cursor_;
  LargeGroups& large_groups_;
  const Segment* segment_;

  // The current group.
  ByteWriter key_;
  ByteWriter window_;
  IntervalWindow span_;  // Stands for window_ while windows merge.
  Timestamp time_;
  int64_t count_ = 0;
  ByteWriter values_;
  std::optional<PageWriter> stored_values_;  // Stands for values_ once the group is too large.
};

}  // namespace joist::internal
