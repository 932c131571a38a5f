#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/windowing.h"
#include "joist/stage/block.h"
#include "sorting/segment.h"
#include "sorting/segment_table.h"

namespace joist::internal {

// Sorts any amount of segments in about `budget_bytes` of memory: in a table while they fit, and
// otherwise by merging sorted runs from the block store. The sort is stable, and the same input
// and budget always give the same order.
class Sorter {
 public:
  Sorter(BlockStore& blocks, size_t budget_bytes, Windowing::OutputTime rule);

  absl::Status Add(const Segment& segment) {
    if (segment.values.size() >= budget_bytes_) return SpillAlone(segment);
    table_->Add(segment);
    return table_->bytes() < budget_bytes_ ? absl::OkStatus() : Spill();
  }

  // Ends the input. Keys come by hash whatever `order` says, if they did not fit in memory.
  absl::Status Finish(SegmentTable::KeyOrder order = SegmentTable::KeyOrder::kFirstSeen);

  // Requires Finish(). There may be any number of cursors, and the sorter must outlive them.
  std::unique_ptr<SegmentCursor> NewCursor() const;

 private:
  using Run = std::vector<Page>;

  absl::Status Spill();

  // Makes a run of a segment that is too large to be worth copying into the table.
  absl::Status SpillAlone(const Segment& segment);

  absl::StatusOr<Run> WriteRun(SegmentCursor& cursor) const;

  // How many of the runs from `first` on can be merged at once, within the budget.
  size_t MergeWidth(size_t first) const;
  absl::Status MergePass();

  BlockStore& blocks_;
  size_t budget_bytes_;
  size_t page_bytes_;
  Windowing::OutputTime rule_;
  std::unique_ptr<SegmentTable> table_ = std::make_unique<SegmentTable>();
  std::vector<Run> runs_;  // Oldest first.
};

}  // namespace joist::internal
