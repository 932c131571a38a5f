// Steps that work on one row at a time.
#pragma once

#include <cstdint>
#include <string>

#include "steps/step.h"

namespace joist::internal::conformance {

// Adds no transform.
Step Same();

Step Append(const std::string& suffix);
Step Rekey(const std::string& key);
Step Only(const std::string& key);
Step NonEmpty();

// Swaps key and value.
Step Swap();

// For the value N, rows with the values 0 to N - 1.
Step CountOut();

// A row for each item of a value such as "1,2".
Step Ungroup();

// Replace a number with a value of that many bytes, and a value with its length.
Step Inflate();
Step Length();

// Leaves a mark when a row passes.
Step Mark(const std::string& name);

// What Show() can append to a value, in this order.
enum Detail : uint8_t {
  kWindow = 1,   // " [0,10)" or " global"
  kTime = 2,     // " @9"
  kTiming = 4,   // " early", " on_time", " late" or " unknown"
  kIndex = 8,    // " #2", the pane's index
  kOnTime = 16,  // " on_time#0", its index among the panes that are not early, or " on_time#-1"
  kEnds = 32,    // " first" and " last", where they apply
};
Step Show(int details);

// Rows that are in the last pane of their window.
Step LastPane();

// The moments at which FailOnce() can throw.
enum class Moment : uint8_t { kSetup, kStartBundle, kRow, kFinishBundle };

// Passes rows on, but throws once in the whole job, and leaves the mark `mark` as it does so.
// kRow and kFinishBundle wait for a row whose value starts with `prefix`.
Step FailOnce(Moment moment, const std::string& prefix = "", const std::string& mark = "failed");

}  // namespace joist::internal::conformance
