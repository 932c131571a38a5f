#include "joist/host/worker_pool.h"

#include <iterator>

namespace joist::internal {

void WorkerPool::Acquire(const std::string& environment_id, Grant grant) {
  environments_[environment_id].waiting.push_back(std::move(grant));
  Dispatch(environment_id);
}

void WorkerPool::Release(const std::string& environment_id, std::unique_ptr<Worker> worker) {
  auto retirement = std::make_unique<Timer>(loop_);
  retirement->Start(kIdleLimit, [this, environment_id] { RetireOldest(environment_id); });
  environments_[environment_id].idle.push_back({std::move(worker), std::move(retirement)});
  Dispatch(environment_id);
}

void WorkerPool::Discard(const std::string& environment_id, std::unique_ptr<Worker> worker) {
  loop_.Offload([worker = std::move(worker)]() mutable { worker.reset(); },
                [this, environment_id] {
                  --environments_[environment_id].alive;
                  Dispatch(environment_id);
                  FinishClosing();
                });
}

void WorkerPool::Close(Task on_closed) {
  is_closed_ = true;
  on_closed_ = std::move(on_closed);
  factory_->Cancel();
  for (const auto& [environment_id, environment] : environments_) Dispatch(environment_id);
  FinishClosing();
}

// Matches requests with workers, and starts or stops workers to suit.
void WorkerPool::Dispatch(const std::string& environment_id) {
  Environment& environment = environments_[environment_id];
  if (is_closed_) {
    while (!environment.waiting.empty()) Answer(environment, absl::CancelledError());
    while (!environment.idle.empty()) RetireOldest(environment_id);
    return;
  }

  // The most recently used goes first, so that a surplus grows old and retires.
  while (!environment.waiting.empty() && !environment.idle.empty()) {
    std::unique_ptr<Worker> worker = std::move(environment.idle.back().worker);
    environment.idle.pop_back();
    if (worker->is_connected()) {
      Answer(environment, std::move(worker));
    } else {
      Discard(environment_id, std::move(worker));
    }
  }
  while (environment.starting < std::ssize(environment.waiting) && environment.alive < limit_) {
    StartWorker(environment_id);
  }
}

void WorkerPool::Answer(Environment& environment, absl::StatusOr<std::unique_ptr<Worker>> answer) {
  loop_.Post([grant = std::move(environment.waiting.front()),
              answer = std::move(answer)]() mutable { grant(std::move(answer)); });
  environment.waiting.pop_front();
}

void WorkerPool::StartWorker(const std::string& environment_id) {
  Environment& environment = environments_[environment_id];
  ++environment.starting;
  ++environment.alive;
  loop_.Offload([this, environment_id] { return factory_->Start(environment_id); },
                [this, environment_id](absl::StatusOr<std::unique_ptr<Worker>> worker) {
                  OnStarted(environment_id, std::move(worker));
                });
}

void WorkerPool::OnStarted(const std::string& environment_id,
                           absl::StatusOr<std::unique_ptr<Worker>> worker) {
  Environment& environment = environments_[environment_id];
  --environment.starting;
  if (worker.ok() && environment.waiting.empty()) {
    Release(environment_id, *std::move(worker));
    return;
  }
  if (worker.ok()) {
    // Granted even if already lost, so that workers which die at once use up attempts.
    Answer(environment, std::move(worker));
    return;
  }
  --environment.alive;
  if (environment.starting < std::ssize(environment.waiting)) Answer(environment, worker.status());
  Dispatch(environment_id);
  FinishClosing();
}

void WorkerPool::RetireOldest(const std::string& environment_id) {
  std::deque<IdleWorker>& idle = environments_[environment_id].idle;
  Discard(environment_id, std::move(idle.front().worker));
  idle.pop_front();
}

void WorkerPool::FinishClosing() {
  if (!on_closed_) return;
  for (const auto& [environment_id, environment] : environments_) {
    if (environment.alive > 0) return;
  }
  loop_.Offload([factory = std::move(factory_)]() mutable { factory.reset(); },
                std::exchange(on_closed_, nullptr));
}

}  // namespace joist::internal
