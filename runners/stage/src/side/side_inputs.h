#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "book_table.h"
#include "bundle/feed.h"
#include "joist/model/time.h"
#include "joist/stage/commit_record.h"
#include "side/side_horizon.h"
#include "side/side_view.h"
#include "stage_context.h"

namespace joist::internal {

auto Fields(SameStruct<SideCutoff> auto& cutoff) {
  return std::tie(cutoff.main_end, cutoff.side_end);
}
inline std::string BookKey(const SideCutoff& /*the only one*/) { return {}; }

// The kernel's books on a stage's side inputs: what has arrived, and what bundles may read.
class SideInputs {
 public:
  explicit SideInputs(std::shared_ptr<const StageContext> context);

  absl::Status Restore();

  void Add(size_t side_input, Block block);
  void AdvanceWatermark(size_t side_input, Timestamp watermark);

  // New blocks are readable once a chore has indexed them. One runs at a time for each side input.
  bool has_ready_work() const;
  Chore Start(BundleId id);
  void Commit(const CommitRecord& record);

  // A side input that is not ready for any main input yet, so that no bundle may run.
  std::optional<size_t> FirstAwaited() const;

  // The side inputs that may be ready for some windows of the main input and not for others.
  std::vector<size_t> AwaitedByWindow() const;

  bool IsReady(const MappedWindow& window) const;

  // Changes whenever IsReady() may have.
  int64_t version() const { return version_; }

  SideViews views() const;

  // Notes which side windows some main input reads.
  void NoteReads(const WaitingBlock& waiting);

  // Frees the windows that only expired main input reads. No work before `watermark` is left.
  void Collect(Timestamp watermark);

  // By side input.
  std::vector<SideCutoff> cutoffs() const;

  // Frees all data, and ignores what comes later. Requires that no main input is left.
  void Close();

 private:
  struct Side {
    std::shared_ptr<const SideView> view;
    SideHorizon horizon;
    std::vector<Block> unindexed;
    std::vector<Block> indexing;  // By the chore that is running.
    Timestamp watermark = Timestamp::Min();

    // The view has all that arrived before the watermark reached this.
    Timestamp indexed_watermark = Timestamp::Min();

    std::optional<BundleId> running;
    Timestamp running_watermark;  // The watermark when that bundle started.

    SerialTable<Block> kept_blocks;
    BookTable<SideWindow> kept_windows;
    BookTable<SideCutoff> kept_cutoff;
  };

  bool NeedsIndexing(size_t side_input) const;
  bool IsAwaitedByWindow(size_t side_input) const;
  void DropWindowsBefore(Timestamp time, size_t side_input);
  void CatchUp(Side& side);

  const std::shared_ptr<const StageContext> context_;
  std::vector<Side> sides_;
  int64_t version_ = 0;
  bool is_closed_ = false;
};

}  // namespace joist::internal
