// The real engine and kernels, on a simulated clock, disk, executor and SDK.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/local/engine.h"
#include "joist/simulation/simulated_disk.h"
#include "joist/simulation/simulated_workers.h"
#include "joist/simulation/simulation.h"
#include "word_pipeline.h"

namespace joist::internal {

// A job's set-up, which the test may change before it starts, and what came of it.
struct SimulatedJob {
  Plan plan;
  JobOptions options;
  WordSdk sdk;
  SimulatedWorkers workers;

  std::unique_ptr<RunningJob> handle;
  std::vector<std::string> warnings;
  std::optional<absl::Status> outcome;
  Timestamp start_time;
  Duration run_time{0};
  bool left_anything_behind = false;  // A worker or a file, when its end was announced.
};

class SimulatedEngine {
 public:
  explicit SimulatedEngine(uint64_t seed, const EngineOptions& options = {.workers = 2});

  // Cancels the jobs that still run.
  ~SimulatedEngine();

  SimulatedJob& NewJob(Plan plan, Words input);
  void Start(SimulatedJob& job);

  // Cancels the job if it still runs, and waits for its end.
  void Stop(SimulatedJob& job);

  // Starts the job if need be. Fails the test if it does not end, or does not clean up.
  absl::Status RunToEnd(SimulatedJob& job);

  Simulation& simulation() { return simulation_; }
  SimulatedDisk& disk() { return disk_; }

 private:
  bool HasFiles(const SimulatedJob& job) const;

  Simulation simulation_;
  SimulatedDisk disk_;
  std::unique_ptr<Engine> engine_;
  std::deque<SimulatedJob> jobs_;
};

// One sum for each word, in order.
Words CountNaively(const Words& input);
Words Sorted(Words words);

}  // namespace joist::internal
