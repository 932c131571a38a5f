// A restriction for a source that goes one step at a time, where each step depends on the last and
// on the world outside.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "joist/harness/emitter.h"
#include "joist/harness/restriction.h"

namespace joist::internal {

template <typename State, typename Item>
class StepTracker;

// Items to emit, and the state from which to go on, if any. As a restriction it has only one of
// the two: a step that was split from its successors must emit the same items when it is retried.
template <typename State, typename Item>
struct SourceStep {
  using Tracker = StepTracker<State, Item>;

  std::optional<State> next;
  std::vector<std::pair<Timestamp, Item>> items;
};

// Gives up nothing before the step is claimed, so the claim always succeeds.
template <typename State, typename Item>
class StepTracker {
 public:
  using Restriction = SourceStep<State, Item>;

  explicit StepTracker(Restriction restriction) : restriction_(std::move(restriction)) {}

  bool TryClaim(const Restriction& step) {
    claimed_ = step;
    return true;
  }

  std::optional<Restriction> TrySplit(double fraction) {
    if (fraction > 0 || !claimed_.next) return std::nullopt;
    restriction_ = {.items = claimed_.items};
    return Restriction{.next = std::exchange(claimed_.next, std::nullopt)};
  }

  void CheckDone() const {}
  const Restriction& restriction() const { return restriction_; }
  double completed() const { return 0; }
  double remaining() const { return 1; }

 private:
  Restriction restriction_;
  Restriction claimed_;
};

// Claims and emits the step that `decide` makes of the current state. Returns the next state.
template <typename State, typename Item, typename Decide>
std::optional<State> TakeStep(RestrictionTracker<SourceStep<State, Item>>& tracker,
                              Emitter<Item>& emit, const Decide& decide) {
  SourceStep<State, Item> step = tracker.restriction();
  if (step.next) step = decide(*std::move(step.next));
  tracker.TryClaim(step);
  for (const auto& [time, item] : step.items) emit.At(time, item);
  return std::move(step.next);
}

}  // namespace joist::internal
