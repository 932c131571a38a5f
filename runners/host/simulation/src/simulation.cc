#include "joist/simulation/simulation.h"

#include <algorithm>
#include <utility>

namespace joist::internal {
namespace {

bool Never() { return false; }

}  // namespace

Clock::AlarmId Simulation::SetAlarm(Duration delay, Task ring) {
  steps_[++last_step_] = {.due = now_ + delay, .task = std::move(ring)};
  return last_step_;
}

bool Simulation::RunUntil(const Condition& condition, Duration limit) {
  Goal goal{condition, now_ + limit};
  goal_ = &goal;
  threads_->Run([this] { Drive(); });
  goal.reached.WaitForNotification();
  goal_ = nullptr;
  return condition();
}

void Simulation::RunFor(Duration time) { RunUntil(Never, time); }

bool Simulation::Wait(const Condition& condition, Duration limit) {
  absl::Notification resume;
  steps_[++last_step_] = {.due = now_ + limit, .condition = &condition, .resume = &resume};
  threads_->Run([this] { Drive(); });
  resume.WaitForNotification();
  return condition();
}

void Simulation::Sleep(Duration time) { Wait(Never, time); }

// Takes steps until it hands over to another thread. Each waiting task has a call of this below it
// on its stack, which carries on when the task ends.
void Simulation::Drive() {
  while (!goal_->condition()) {
    const std::vector<AlarmId> runnable = RunnableSteps();
    if (runnable.empty()) {
      if (now_ == goal_->deadline) break;
      AdvanceClock();
      continue;
    }
    ++steps_taken_;
    Step step = std::move(steps_.extract(runnable[random_() % runnable.size()]).mapped());
    if (step.resume != nullptr) {
      step.resume->Notify();
      return;
    }
    step.task();
  }
  goal_->reached.Notify();
}

std::vector<Clock::AlarmId> Simulation::RunnableSteps() const {
  std::vector<AlarmId> runnable;
  for (const auto& [id, step] : steps_) {
    if (step.due <= now_ || (step.condition != nullptr && (*step.condition)())) {
      runnable.push_back(id);
    }
  }
  return runnable;
}

void Simulation::AdvanceClock() {
  now_ = goal_->deadline;
  for (const auto& [id, step] : steps_) now_ = std::min(now_, step.due);
}

}  // namespace joist::internal
