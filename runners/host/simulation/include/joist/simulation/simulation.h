// Time and concurrency, as a function of a seed.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include <absl/synchronization/notification.h>

#include "joist/host/clock.h"
#include "joist/host/executor.h"

namespace joist::internal {

// Runs one task at a time, drawn at random from those that can run, and moves the clock only when
// none can. A task that waits keeps a real thread for its stack, but no two threads ever run at
// once, so simulated code needs no locks, and must hold none while it waits.
class Simulation final : public Clock, public Executor {
 public:
  using Condition = std::function<bool()>;

  static constexpr Duration kForever = std::chrono::hours(24);

  explicit Simulation(uint64_t seed) : random_(seed) {}

  Timestamp Now() const override { return now_; }
  AlarmId SetAlarm(Duration delay, Task ring) override;
  void CancelAlarm(AlarmId alarm) override { steps_.erase(alarm); }
  void Run(Task task) override { SetAlarm(Duration(0), std::move(task)); }

  // For the test's own thread. Returns whether `condition` came true within `limit`.
  bool RunUntil(const Condition& condition, Duration limit = kForever / 2);
  void RunFor(Duration time);

  // For tasks. Lets others run, and returns whether `condition` came true within `limit`.
  bool Wait(const Condition& condition, Duration limit = kForever);
  void Sleep(Duration time);

  // A number in [0, bound).
  int Below(int bound) { return static_cast<int>(random_() % static_cast<uint64_t>(bound)); }
  bool Chance(int percent) { return Below(100) < percent; }

  // How many times a task has started or resumed.
  int64_t steps_taken() const { return steps_taken_; }

 private:
  // A task that has not started, or one that waits.
  struct Step {
    Timestamp due;
    Task task;
    const Condition* condition = nullptr;
    absl::Notification* resume = nullptr;
  };

  // What the test's thread waits for.
  struct Goal {
    const Condition& condition;
    Timestamp deadline;
    absl::Notification reached;
  };

  void Drive();
  std::vector<AlarmId> RunnableSteps() const;
  void AdvanceClock();

  std::mt19937_64 random_;
  Timestamp now_ = Timestamp::FromMillis(1'000'000);
  std::map<AlarmId, Step> steps_;
  AlarmId last_step_ = 0;
  int64_t steps_taken_ = 0;
  Goal* goal_ = nullptr;
  std::unique_ptr<Executor> threads_ = MakeThreadPool();
};

}  // namespace joist::internal
