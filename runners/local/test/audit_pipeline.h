// A plan with every kind of stage, whose simulated SDK counts each thing that it does in a metric.
// Metrics commit with their bundle, so a job's committed metrics tell what was lost or doubled.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "joist/local/engine.h"
#include "joist/simulation/simulation.h"

namespace joist::internal {

// Create, Read and Tag, which feeds the four others:
//   Read     emits a few records of a shard, and acknowledges them when it is finalized.
//   Tag      gives each record a random key, so no two attempts agree.
//   Publish  needs stable input, and tells the outside world each record's key.
//   Count    is stateful. It numbers the records of a key and window, and has a timer at its end.
//   Group    groups by key and window.
//   Look     reads the window of each record in a side input, which is Tag's output too.
// If `is_scripted`, a TestStream takes the place of Create and Read.
Plan AuditPlan(int records, bool is_bounded, bool is_scripted);

// What lies outside the job, and so is not undone by a crash.
struct OutsideWorld {
  int records = 0;
  std::map<int64_t, int64_t> acknowledged;  // By shard: the source has forgotten all before this.
  std::map<int64_t, std::string> published_keys;
  std::vector<std::string> violations;
};

struct AuditSdk {
  std::unique_ptr<Attempt> NewAttempt(const std::string& program);

  Simulation& simulation;
  OutsideWorld world;
  bool is_all_input_stable = false;  // If so, every reader of Tag publishes.
  int failures_left = 0;
};

// All that is wrong with the outcome of a job that has finished.
std::vector<std::string> Audit(const MetricSet& committed, const OutsideWorld& world);

}  // namespace joist::internal
