#include "joist/host/event_loop.h"

namespace joist::internal {

void EventLoop::Post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (std::exchange(is_draining_, true)) return;
  }
  executor_.Run([this] { Drain(); });
}

void EventLoop::Drain() {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
  is_draining_ = false;
}

void Timer::Start(Duration delay, Task task) {
  Stop();
  task_ = std::make_shared<Task>(std::move(task));
  auto fire = [this, weak_task = std::weak_ptr(task_)] {
    const std::shared_ptr<Task> due = weak_task.lock();
    if (due == nullptr) return;  // Stopped, and perhaps destroyed.
    task_.reset();
    (*due)();
  };
  alarm_ = loop_.clock().SetAlarm(delay, [&loop = loop_, fire] { loop.Post(fire); });
}

void Timer::Stop() {
  if (!is_set()) return;
  task_.reset();
  loop_.clock().CancelAlarm(alarm_);
}

}  // namespace joist::internal
