#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "joist/host/clock.h"

namespace joist::internal {
namespace {

class SystemClock final : public Clock {
 public:
  ~SystemClock() override {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  Timestamp Now() const override {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return Timestamp::FromMillis(std::chrono::duration_cast<Duration>(since_epoch).count());
  }

  AlarmId SetAlarm(Duration delay, Task ring) override {
    constexpr Duration kLongest = std::chrono::years(100);  // Nanoseconds overflow at 292.
    const Deadline deadline = std::chrono::steady_clock::now() + std::min(delay, kLongest);

    const std::lock_guard lock(mutex_);
    const AlarmId id = ++last_id_;
    deadlines_.emplace(id, deadline);
    alarms_.emplace(std::pair(deadline, id), std::move(ring));
    if (deadline < asleep_until_) changed_.notify_one();
    return id;
  }

  void CancelAlarm(AlarmId alarm) override {
    const std::lock_guard lock(mutex_);
    if (const auto entry = deadlines_.extract(alarm)) alarms_.erase({entry.mapped(), alarm});
  }

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  void RingAlarms() {
    std::unique_lock lock(mutex_);
    while (!is_stopping_) {
      asleep_until_ = alarms_.empty() ? Deadline::max() : alarms_.begin()->first.first;
      if (asleep_until_ > std::chrono::steady_clock::now()) {
        changed_.wait_until(lock, asleep_until_);
        continue;
      }
      const auto alarm = alarms_.extract(alarms_.begin());
      deadlines_.erase(alarm.key().second);
      lock.unlock();
      alarm.mapped()();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<Deadline, AlarmId>, Task> alarms_;  // Guarded by mutex_.
  std::map<AlarmId, Deadline> deadlines_;                // Guarded by mutex_.
  Deadline asleep_until_ = Deadline::max();              // Guarded by mutex_.
  AlarmId last_id_ = 0;                                  // Guarded by mutex_.
  bool is_stopping_ = false;                             // Guarded by mutex_.
  std::thread thread_{[this] { RingAlarms(); }};
};

}  // namespace

std::unique_ptr<Clock> MakeSystemClock() { return std::make_unique<SystemClock>(); }

}  // namespace joist::internal
