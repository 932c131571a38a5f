#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "input/hold_counts.h"
#include "joist/stage/commit_record.h"

namespace joist::internal {

// How much one bundle takes: an equal share of what was pending when input last arrived.
struct BundleSizing {
  bool counts_values = false;  // If not, the unit is bytes.
  bool cuts_slices = true;
  uint64_t shares = 1;
  uint64_t least = 1;
  uint64_t most = 1;
};

// Slices that are ready to run, oldest first. With a seed, order and sizes are random instead.
class SliceQueue {
 public:
  SliceQueue(const BundleSizing& sizing, std::optional<uint64_t> seed);

  void Add(Slice slice);

  // Hears of each slice that is cut in two.
  using CutListener = std::function<void(const Slice& front, const Slice& back)>;

  // The input of one bundle. Requires !slices().empty().
  std::vector<Slice> Take(const CutListener& on_cut);

  const std::deque<Slice>& slices() const { return slices_; }
  uint64_t bytes() const { return bytes_; }
  std::optional<Hold> hold() const { return holds_.Earliest(); }

 private:
  uint64_t Weight(const Slice& slice) const;

  // Takes the first slice, or as much of it as weighs about `room`.
  Slice TakeFront(uint64_t room, const CutListener& on_cut);

  // Moves some of a random slice to the front.
  void ShuffleFront(std::mt19937_64& random, const CutListener& on_cut);

  // Takes the first `count` values of the first slice, which has more.
  Slice CutFront(int64_t count, const CutListener& on_cut);

  Slice PopFront();
  void PushFront(Slice slice);
  void Count(const Slice& slice);

  BundleSizing sizing_;
  std::optional<std::mt19937_64> random_;
  std::deque<Slice> slices_;
  uint64_t weight_ = 0;
  uint64_t bytes_ = 0;
  HoldCounts holds_{"input that no bundle has taken yet"};

  // Stays put while bundles are taken. A share of what is left would make each half the last.
  uint64_t share_ = 1;
};

}  // namespace joist::internal
