// Lets a limited number of jobs run at once, in the order in which they ask.
#pragma once

#include <cstddef>
#include <functional>
#include <list>

#include <absl/synchronization/mutex.h>

namespace joist::internal {

// Thread-safe. Must outlive its places.
class RunQueue {
 public:
  // A place among the running jobs or in the line behind them, for as long as it lives.
  class Place {
   public:
    // `on_turn` is called once the job may run: at once, or later from the thread of another job.
    // It must not use the queue.
    Place(RunQueue& queue, std::function<void()> on_turn);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

   private:
    RunQueue& queue_;
    const std::function<void()> on_turn_;
  };

  explicit RunQueue(size_t capacity) : capacity_(capacity) {}

 private:
  void Advance();  // Needs mutex_.

  const size_t capacity_;

  absl::Mutex mutex_;
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<const std::function<void()>*> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
