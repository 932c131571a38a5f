#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>

#include "book_table.h"
#include "input/hold_counts.h"
#include "input/main_input.h"
#include "input/slice_queue.h"
#include "joist/stage/commit_record.h"

namespace joist::internal {

// Follows each slice from its arrival to its commit: delayed, ready, or in a bundle.
class SliceLedger {
 public:
  SliceLedger(const BundleSizing& sizing, const StageContext& context);

  // Every slice that an earlier kernel had not committed is ready again, a delayed one too.
  absl::Status Restore();

  void Add(Slice slice);
  void AdvanceClock(Timestamp now);

  // Bundles that start after this have their delays honoured again, or they would spin.
  void CutDelaysShort();

  bool has_ready_work() const { return !ready_.slices().empty(); }

  // The bundle's input. Committing a split shrinks it in place, so a retry reads only the primary.
  std::shared_ptr<const std::vector<Slice>> Start(BundleId id);

  void Commit(const CommitRecord& record);

  // Whether a slice of this key group is ready or in a bundle.
  bool HasSliceOf(int key_group) const;

  std::optional<Hold> hold() const;
  Timestamp wake_time() const;
  uint64_t ready_bytes() const { return ready_.bytes(); }

 private:
  struct Running {
    std::shared_ptr<std::vector<Slice>> slices;

    // A split does not lift this: the attempt may have emitted for the input that it hands back.
    Timestamp hold;

    bool may_delay = true;  // Its residuals.
  };

  // Enters a slice that a bundle has handed back or kept.
  void Keep(Slice& slice);

  void ReleaseDelayed(Timestamp due_by);

  SerialTable<Slice> kept_;
  Timestamp now_ = Timestamp::Min();
  absl::btree_multimap<Timestamp, Slice> delayed_;  // By when each is due.
  SliceQueue ready_;
  absl::btree_map<BundleId, Running> running_;

  HoldCounts delayed_holds_{"a splittable DoFn that has asked to resume later"};
  HoldCounts running_holds_{"a bundle that is running"};
};

}  // namespace joist::internal
