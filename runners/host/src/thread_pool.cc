#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "joist/host/executor.h"

namespace joist::internal {
namespace {

// Threads last as long as the pool, since a child process may be set to die with its parent thread.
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
  }

  void Run(Task task) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_threads_) {
      ++idle_threads_;
      threads_.emplace_back([this] { Serve(); });
    } else {
      changed_.notify_one();
    }
  }

 private:
  void Serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return is_stopping_ || !tasks_.empty(); });
      --idle_threads_;
      if (tasks_.empty()) return;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      ++idle_threads_;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;            // Guarded by mutex_.
  std::vector<std::thread> threads_;  // Guarded by mutex_.
  size_t idle_threads_ = 0;           // Guarded by mutex_.
  bool is_stopping_ = false;          // Guarded by mutex_.
};

}  // namespace

std::unique_ptr<Executor> MakeThreadPool() { return std::make_unique<ThreadPool>(); }

}  // namespace joist::internal
