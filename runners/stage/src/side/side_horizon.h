// How far back the main input can still read in a side input.
#pragma once

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/container/btree_map.h>

#include "joist/model/time.h"

namespace joist::internal {

// Windows are named by their last instants.
struct SideCutoff {
  Timestamp main_end = Timestamp::Min();  // Main windows up to this one have expired.
  Timestamp side_end = Timestamp::Min();  // Side windows before this one are gone.
};

// A window mapping does not declare how far it looks back, so this learns it from the reads. It
// takes it that a later main window never maps to an earlier side window.
class SideHorizon {
 public:
  explicit SideHorizon(const SideCutoff& cutoff = {}) : cutoff_(cutoff) {}

  void NoteRead(Timestamp main_end, Timestamp side_end) {
    Timestamp& earliest = reads_.try_emplace(main_end, side_end).first->second;
    earliest = std::min(earliest, side_end);
  }

  // Forgets the main windows that end before `time`. Returns whether that frees side windows.
  bool Advance(Timestamp time) {
    const auto live = reads_.lower_bound(time);
    if (live == reads_.begin()) return false;
    auto [main_end, side_end] = std::pair<Timestamp, Timestamp>(*std::prev(live));
    reads_.erase(reads_.begin(), live);
    for (const auto& read : reads_) side_end = std::min(side_end, read.second);
    if (side_end <= cutoff_.side_end) return false;
    cutoff_ = {std::max(main_end, cutoff_.main_end), side_end};
    return true;
  }

  const SideCutoff& cutoff() const { return cutoff_; }

 private:
  absl::btree_map<Timestamp, Timestamp> reads_;  // The side window of each main window.
  SideCutoff cutoff_;
};

}  // namespace joist::internal
