// When a window fires: any tree of Beam's triggers, as a function of a small state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "joist/model/windowing.h"

namespace joist::internal {

struct TriggerProgress {
  bool is_finished = false;
  bool is_past_end = false;               // kAfterEndOfWindow has moved on to its late part.
  int64_t count = 0;                      // Of the elements that kElementCount has seen.
  Timestamp deadline = Timestamp::Max();  // Of a processing-time trigger that has started.
};

// The progress of each trigger in the tree, in preorder.
using TriggerState = std::vector<TriggerProgress>;

// What a trigger may know about time.
struct TriggerMoment {
  bool window_has_ended = false;
  Timestamp now;
  bool is_at_input = false;  // Rather than at a time for which the window asked to be woken.
};

// Immutable. Each window brings its own state.
class TriggerMachine {
 public:
  // Fails if a trigger has the wrong number of children. `windowing` must outlive the result.
  static absl::StatusOr<TriggerMachine> For(const Windowing& windowing);

  TriggerState InitialState() const { return TriggerState(nodes_.size()); }

  void OnElements(TriggerState& state, int64_t count, Timestamp now) const;

  // The state of the window that replaces those with the states `parts`.
  TriggerState Merge(const std::vector<TriggerState>& parts, const TriggerMoment& moment) const;

  bool IsReady(const TriggerState& state, const TriggerMoment& moment) const;

  // Requires IsReady(). Returns whether the trigger has finished for good.
  bool Fire(TriggerState& state, const TriggerMoment& moment) const;

  // The first time at which a wake-up alone might make the trigger ready, or Max(). At input, that
  // can be the present.
  Timestamp NextDeadline(const TriggerState& state, const TriggerMoment& moment) const;

 private:
  struct Node {
    const Trigger* trigger = nullptr;
    std::vector<size_t> children;
    size_t subtree_end = 0;
  };
  class Walk;

  TriggerMachine() = default;

  size_t AddNodes(const Trigger& trigger);

  std::vector<Node> nodes_;
  bool windows_merge_ = false;
};

}  // namespace joist::internal
