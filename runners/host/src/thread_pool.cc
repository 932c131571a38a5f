#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "joist/host/executor.h"

namespace joist::internal {
namespace {

constexpr std::chrono::seconds kLongestIdleness(2);

// A thread that stays idle ends, so a burst of work leaves none behind.
class ThreadPool final : public Executor {
 public:
  ~ThreadPool() override {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    changed_.notify_all();
    while (!threads_.empty()) {
      std::thread thread = std::move(threads_.back());
      threads_.pop_back();
      lock.unlock();
      thread.join();
      lock.lock();
    }
    if (retired_.joinable()) retired_.join();
  }

  void Run(Task task) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_threads_) {
      ++idle_threads_;
      const auto place = threads_.emplace(threads_.end());
      *place = std::thread([this, place] { Serve(place); });
    } else {
      changed_.notify_one();
    }
  }

 private:
  using Threads = std::list<std::thread>;

  // `place` holds this thread until the pool is stopping.
  void Serve(Threads::iterator place) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait_for(lock, kLongestIdleness, [this] { return is_stopping_ || !tasks_.empty(); });
      --idle_threads_;
      if (tasks_.empty()) break;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      ++idle_threads_;
    }
    if (is_stopping_) return;
    std::thread earlier = std::exchange(retired_, std::move(*place));
    threads_.erase(place);
    lock.unlock();
    if (earlier.joinable()) earlier.join();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;    // Guarded by mutex_.
  Threads threads_;           // Guarded by mutex_.
  std::thread retired_;       // Guarded by mutex_. The next one to retire joins it.
  size_t idle_threads_ = 0;   // Guarded by mutex_.
  bool is_stopping_ = false;  // Guarded by mutex_.
};

}  // namespace

std::unique_ptr<Executor> MakeThreadPool() { return std::make_unique<ThreadPool>(); }

}  // namespace joist::internal
