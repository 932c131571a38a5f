// Plans that group timed events in windows, and the simulated SDK that runs them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "keyed/keyed_rig.h"
#include "simulated_engine.h"

namespace joist::internal {

using Events = std::vector<keyed_test::Element>;

// Whole windowed values.
std::string Encode(const Events& events);

struct EventPane {
  std::string key;
  IntervalWindow window;
  std::vector<int64_t> values;
  Timestamp time;
  PaneInfo info;
};

// A TestStream that plays `script`, then Group.
Plan ScriptedPlan(std::vector<TestStreamEvent> script, const Windowing& windowing);

// Create, Read, Relay, then Group.
Plan ShardedPlan(const Windowing& windowing, bool is_bounded);

// Runs these programs, each of which takes a random time and may fail:
//   Create  emits one restriction for each shard.
//   Read    emits a few events of a shard, and leaves the rest with its true watermark.
//   Relay   passes its input on.
//   Group   reports its panes when its bundle is finalized.
struct EventSdk {
  // Takes the place of the job's own SDK. Must outlive the job.
  void Serve(SimulatedJob& served);

  // Compares the watermarks that the engine reports with the last ones, and with each other. To be
  // called between any two steps of the simulation.
  void CheckWatermarks();

  std::vector<Events> shards;
  int failures_left = 0;

  SimulatedJob* job = nullptr;
  std::vector<EventPane> panes;
  std::vector<std::string> violations;  // Of the rules for watermarks.
  std::vector<Timestamp> watermarks;    // By stage, as last seen.
  std::vector<int> running;             // Attempts, by stage.
  bool have_stages_overlapped = false;
  bool has_fired_before_the_end = false;  // Group got a pane while Read had events left.
};

}  // namespace joist::internal
