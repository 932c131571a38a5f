#include "joist/simulation/simulated_workers.h"

#include <algorithm>
#include <string>
#include <utility>

namespace joist::internal {
namespace {

class SimulatedWorker final : public Worker {
 public:
  explicit SimulatedWorker(SimulatedWorkers& workers)
      : workers_(workers), index_(workers.connected.size()) {
    workers.connected.push_back(true);
  }

  ~SimulatedWorker() override {
    workers_.connected[index_] = false;
    --workers_.alive;
  }

  std::unique_ptr<Attempt> NewAttempt(const SdkProgram& program) override {
    return workers_.new_attempt(program);
  }

  bool is_connected() const override { return workers_.connected[index_]; }

 private:
  SimulatedWorkers& workers_;
  const size_t index_;
};

class SimulatedFactory final : public WorkerFactory {
 public:
  SimulatedFactory(Simulation& simulation, SimulatedWorkers& workers)
      : simulation_(simulation), workers_(workers) {}

  absl::StatusOr<std::unique_ptr<Worker>> Start(const std::string& /*environment_id*/) override {
    workers_.most_alive = std::max(workers_.most_alive, ++workers_.alive);
    absl::Status status;
    if (simulation_.Wait([this] { return is_cancelled_; }, workers_.start_time)) {
      status = absl::CancelledError("the factory was cancelled");
    } else if (!workers_.start_errors.empty()) {
      status = std::move(workers_.start_errors.front());
      workers_.start_errors.pop_front();
    }
    if (status.ok()) return std::make_unique<SimulatedWorker>(workers_);
    --workers_.alive;
    return status;
  }

  void Cancel() override { is_cancelled_ = true; }

 private:
  Simulation& simulation_;
  SimulatedWorkers& workers_;
  bool is_cancelled_ = false;
};

}  // namespace

std::unique_ptr<WorkerFactory> SimulatedWorkers::MakeFactory(Simulation& simulation) {
  return std::make_unique<SimulatedFactory>(simulation, *this);
}

}  // namespace joist::internal
