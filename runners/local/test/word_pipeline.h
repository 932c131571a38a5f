// Small hand-built plans, and the simulated SDK that runs them. Every element is kv(word, number),
// in the global window.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "joist/fnapi/worker.h"
#include "joist/plan/plan.h"
#include "joist/simulation/simulation.h"

namespace joist::internal {

using Word = std::pair<std::string, int64_t>;
using Words = std::vector<Word>;

// One windowed value.
std::string Encode(const Word& word);

// Adds a stage that runs the program `name`, with one output that feeds all of `next`:
//   Create  emits the SDK's `input`.
//   Expand  turns (word, n) into n times (word, 1), taking `time_per_word` for each.
//   Drop    takes `time_per_drop` for each element.
//   Sum     adds up each group, and reports it when its bundle is finalized.
Stage& AddStage(Plan& plan, Stage::Kind kind, const std::string& name,
                const std::vector<StageId>& next = {});

// Create, then Expand in a stage of the given kind, then Sum.
Plan WordCountPlan(Stage::Kind expand_kind = Stage::Kind::kSplittable);

// Counts the words that Expand has emitted.
MetricKey ExpandedMetric();

struct WordSdk {
  std::unique_ptr<Attempt> NewAttempt(const Plan& plan, const SdkProgram& program);

  Simulation& simulation;
  Words input;
  Duration time_per_word{0};
  Duration time_per_drop{0};
  Duration pause_after_word{0};  // If set, Expand leaves the rest of each element as a residual.

  // While `failures_left` lasts, attempts fail at random, more often after a split.
  int failures_left = 0;
  int failures_after_split = 0;

  Words sums;  // From committed bundles only.
  int64_t expanded = 0;
  int64_t dropped = 0;
  int running = 0;
  int most_running = 0;
  std::vector<std::string> trace;  // Each attempt's program and number of elements.
};

}  // namespace joist::internal
