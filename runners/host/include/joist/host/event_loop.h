// Where all bookkeeping happens, one task at a time, so that it needs no locks.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "joist/host/clock.h"
#include "joist/host/executor.h"

namespace joist::internal {

// Runs tasks in order, on a thread that it borrows from the executor while it has any. Tasks must
// not block. Thread-safe.
class EventLoop {
 public:
  EventLoop(Clock& clock, Executor& executor) : clock_(clock), executor_(executor) {}

  Clock& clock() const { return clock_; }

  void Post(Task task);

  // Runs `work`, which may block, outside the loop, and then `then` inside it with any result.
  template <typename Work, typename Then>
  void Offload(Work work, Then then) {
    executor_.Run([this, work = std::move(work), then = std::move(then)]() mutable {
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        Post(std::move(then));
      } else {
        Post([result = work(), then = std::move(then)]() mutable { then(std::move(result)); });
      }
    });
  }

 private:
  void Drain();

  Clock& clock_;
  Executor& executor_;

  std::mutex mutex_;
  std::deque<Task> tasks_;    // Guarded by mutex_.
  bool is_draining_ = false;  // Guarded by mutex_.
};

// Runs a task in the loop after a delay. For use inside the loop, where stopping or destroying it
// is exact: the task does not run afterwards.
class Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { Stop(); }

  // Replaces any earlier task. The task may restart or destroy the timer.
  void Start(Duration delay, Task task);
  void Stop();

  bool is_set() const { return task_ != nullptr; }

 private:
  EventLoop& loop_;
  std::shared_ptr<Task> task_;  // The alarm refers to it weakly.
  Clock::AlarmId alarm_ = 0;
};

}  // namespace joist::internal
