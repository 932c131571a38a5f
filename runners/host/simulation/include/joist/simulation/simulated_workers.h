#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "joist/fnapi/worker.h"
#include "joist/simulation/simulation.h"

namespace joist::internal {

// The workers of one job: how they behave, and what became of them. Must outlive its factory.
struct SimulatedWorkers {
  std::unique_ptr<WorkerFactory> MakeFactory(Simulation& simulation);

  std::function<std::unique_ptr<Attempt>(const SdkProgram&)> new_attempt;
  Duration start_time{0};
  std::deque<absl::Status> start_errors;  // Each is the outcome of one start.

  std::vector<bool> connected;  // By worker, in the order of their starts.
  int alive = 0;                // Starting or started.
  int most_alive = 0;
};

}  // namespace joist::internal
