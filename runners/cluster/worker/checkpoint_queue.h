// What has to wait until the engine has completed a checkpoint.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <utility>

namespace joist::internal {

// Not thread-safe.
class CheckpointQueue {
 public:
  // Is told whether all that came before it is now durable.
  using Waiter = std::function<void(bool)>;

  // A checkpoint that covers the future too, for an engine that takes none.
  static constexpr int64_t kEverything = std::numeric_limits<int64_t>::max();

  bool empty() const { return waiting_.empty(); }

  // Waiters are called in the order in which they were added.
  void Add(Waiter waiter) {
    waiting_.push_back({kEverything, std::move(waiter)});
    OnComplete(completed_);
  }

  void OnSnapshot(int64_t id) {
    for (Entry& entry : waiting_) entry.snapshot = std::min(entry.snapshot, id);
  }

  void OnComplete(int64_t id) {
    completed_ = std::max(completed_, id);
    while (!empty() && waiting_.front().snapshot <= completed_) CallFirst(true);
  }

  void Abandon() {
    while (!empty()) CallFirst(false);
  }

 private:
  struct Entry {
    int64_t snapshot;  // The first that covers it.
    Waiter waiter;
  };

  void CallFirst(bool is_durable) {
    const Waiter waiter = std::move(waiting_.front().waiter);
    waiting_.pop_front();
    waiter(is_durable);
  }

  std::deque<Entry> waiting_;
  int64_t completed_ = -1;
};

}  // namespace joist::internal
