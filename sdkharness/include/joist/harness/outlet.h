// Where an operator's output leaves it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "joist/harness/batch.h"

namespace joist::internal {

class Step;

// Small enough that the batches of a whole stage stay in cache.
inline constexpr size_t kMaxBatchSize = 512;

// Hands one batch after another to the steps that read a collection. Batches start at one element
// and grow while the readers are quick, so slow work is never claimed far ahead and can be split.
class Outlet {
 public:
  explicit Outlet(Batch& batch) : batch_(batch) {}

  void Connect(Step& reader) { readers_.push_back(&reader); }

  Batch& batch() { return batch_; }

  // The batch has room for this many elements.
  size_t limit() const { return limit_; }

  // Sends what the batch holds, and empties it.
  void Flush();

  // Flushes a batch that has reached its limit. While holding, makes more room instead.
  void OnFull();

  // Holding lets an operator take back the outputs of an element that fails.
  void set_holding(bool holding) { holding_ = holding; }

  void StartBundle();

  // The number sent in this bundle. Thread-safe.
  int64_t element_count() const { return element_count_.load(std::memory_order_relaxed); }

 private:
  void SetLimit(size_t limit);

  Batch& batch_;
  std::vector<Step*> readers_;
  size_t limit_ = 0;
  bool holding_ = false;
  std::atomic<int64_t> element_count_ = 0;
};

}  // namespace joist::internal
