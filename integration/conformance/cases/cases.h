// The cases of the conformance kit.
//
// What a case expects follows from the model, and holds for every order, bundling and retry that
// the model allows. It is never empty, so a runner that does nothing fails.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// IWYU pragma: begin_exports
#include "joist/pipeline.h"
#include "steps/row_steps.h"
#include "steps/runner_steps.h"
#include "steps/sources.h"
#include "steps/text.h"
// IWYU pragma: end_exports

namespace joist::internal::conformance {

struct Case {
  std::string name;  // GROUP/TOPIC/BEHAVIOUR
  Step pipeline;

  // In any order: the pipeline's rows, "mark:NAME" for each mark, and the lines of its metrics.
  Lines expected;

  // Set if the case is about metrics.
  Lines (*describe_metrics)(const MetricResults&) = nullptr;

  // Set if the job has to fail, with this in its error message.
  std::optional<std::string> error;
};

using Cases = std::vector<Case>;

Cases Concatenate(const std::vector<Cases>& parts);

// By group.
Cases AllCases();

Cases WhatCases();
Cases CoderCases();
Cases WhereCases();
Cases WhenCases();
Cases HowCases();
Cases StateCases();
Cases TimerCases();
Cases SplittingCases();
Cases MetricCases();
Cases RetryCases();

// Steps that the cases of one group define, and those of another also use.

// With state but no timer, appends "#N" to the Nth row of each key and window.
Step Number();

// Runs each row's value as commands, and those in `reactions` after the firing that names them.
// Commands are separated by ';', and the timers are x and y, or with a tag x/TAG:
//
//   set:TIMER:TIME   set:TIMER:TIME:OUTPUT_TIME   clear:TIMER
//
// Any other word is added to the history of its key and window. So is each firing, as TIMER@TIME,
// and a firing emits the history.
Step Timers(const std::map<std::string, std::string>& reactions = {});

// As CountOut(), but a splittable DoFn.
struct Counting {
  int64_t part_size = 0;    // If set, the restriction starts out in parts of this size.
  int64_t pause_every = 0;  // If set, it checkpoints itself after this many positions.
  Duration delay{0};        // For which it asks to be left paused.
  Duration work{0};         // How long each position takes.
};
Step CountSplittably(const Counting& how = {});

}  // namespace joist::internal::conformance
