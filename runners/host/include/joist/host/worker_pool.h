// The harnesses of one job.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "joist/fnapi/worker.h"
#include "joist/host/event_loop.h"

namespace joist::internal {

// Starts workers on demand, lends them out, and retires idle ones. For use inside the loop. It may
// be destroyed only while unused, or once it has closed.
class WorkerPool {
 public:
  using Grant = absl::AnyInvocable<void(absl::StatusOr<std::unique_ptr<Worker>>)>;

  static constexpr Duration kIdleLimit = std::chrono::seconds(60);

  // No environment ever has more than `limit` workers, counting those that start or stop.
  WorkerPool(EventLoop& loop, std::unique_ptr<WorkerFactory> factory, int limit)
      : loop_(loop), factory_(std::move(factory)), limit_(limit) {}

  // Grants the first worker to be free, new or not, or the reason why one did not start. Never
  // calls `grant` inside this call.
  void Acquire(const std::string& environment_id, Grant grant);

  // Every granted worker must come back through one of these two.
  void Release(const std::string& environment_id, std::unique_ptr<Worker> worker);
  void Discard(const std::string& environment_id, std::unique_ptr<Worker> worker);

  // Refuses all requests from now on. Calls `on_closed` when the workers and the factory are gone.
  void Close(Task on_closed);

 private:
  struct IdleWorker {
    std::unique_ptr<Worker> worker;
    std::unique_ptr<Timer> retirement;
  };

  struct Environment {
    std::deque<IdleWorker> idle;  // The longest idle is first.
    std::deque<Grant> waiting;
    int starting = 0;
    int alive = 0;  // Starting, lent, idle or stopping.
  };

  void Dispatch(const std::string& environment_id);
  void Answer(Environment& environment, absl::StatusOr<std::unique_ptr<Worker>> answer);
  void StartWorker(const std::string& environment_id);
  void OnStarted(const std::string& environment_id, absl::StatusOr<std::unique_ptr<Worker>> worker);
  void RetireOldest(const std::string& environment_id);
  void FinishClosing();

  EventLoop& loop_;
  std::unique_ptr<WorkerFactory> factory_;
  const int limit_;
  std::map<std::string, Environment> environments_;
  bool is_closed_ = false;
  Task on_closed_;
};

}  // namespace joist::internal
