#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "book_table.h"
#include "bundle/feed.h"
#include "input/hold_counts.h"
#include "input/main_input.h"
#include "joist/model/layout.h"
#include "side/side_inputs.h"
#include "stage_context.h"

namespace joist::internal {

// Keeps main input back until the side windows that it reads are ready. A chore divides arriving
// blocks by those windows. If no side input is awaited by window, blocks go straight through.
class SideGate {
 public:
  // `sides` must outlive the gate.
  SideGate(std::shared_ptr<const StageContext> context, WindowedValueLayout layout,
           const SideInputs& sides);

  // All that waited in an earlier kernel arrives again.
  absl::Status Restore();

  void Add(Block block);

  // Passes on all that may run now, oldest first.
  void Release(MainInput& input);

  // One chore runs at a time, which keeps the input in order.
  bool has_ready_work() const { return !arrived_.empty() && dividing_.empty(); }
  Chore Start();
  void Commit(const CommitRecord& record);

  std::optional<Hold> hold() const { return holds_.Earliest(); }
  uint64_t bytes() const { return bytes_; }

 private:
  void Count(const Block& block);
  void Discount(const Block& block);

  const std::shared_ptr<const StageContext> context_;
  const WindowedValueLayout layout_;
  const SideInputs& sides_;

  std::deque<Block> arrived_;
  std::vector<Block> dividing_;
  std::vector<WaitingBlock> waiting_;
  std::optional<int64_t> checked_version_;  // Of the side inputs, when none of waiting_ was ready.

  HoldCounts holds_{"input that waits for its window of a side input"};
  uint64_t bytes_ = 0;
  SerialTable<Block> kept_;
};

}  // namespace joist::internal
