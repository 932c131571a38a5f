#include "keyed/trigger_machine.h"

#include <algorithm>
#include <optional>

#include <absl/algorithm/container.h>

namespace joist::internal {
namespace {

using Kind = Trigger::Kind;

bool HasValidChildren(const Trigger& trigger) {
  const size_t count = trigger.children.size();
  switch (trigger.kind) {
    case Kind::kAfterEndOfWindow:
    case Kind::kOrFinally:
      return count == 2;
    case Kind::kRepeat:
      return count == 1;
    case Kind::kAfterAll:
    case Kind::kAfterAny:
    case Kind::kAfterEach:
      return count > 0;
    default:
      return count == 0;
  }
}

// When a processing-time trigger fires for a pane whose first element arrives at `time`.
Timestamp DeadlineFrom(Timestamp time, const Trigger& trigger) {
  for (const Trigger::TimeStep& step : trigger.time_steps) {
    time = time + step.delay;
    if (step.period <= Duration(0)) continue;
    const Duration rest = (step.offset % step.period - Duration(time.millis())) % step.period;
    time = time + (rest < Duration(0) ? rest + step.period : rest);
  }
  return time;
}

// A synchronized trigger is due as soon as input arrives, but waits for the wake-up that follows.
// By then the watermark has caught up with that input, so what was on time upstream is on time
// here.
bool HasPassed(Timestamp deadline, Kind kind, const TriggerMoment& moment) {
  if (deadline == Timestamp::Max()) return false;
  const bool waits = moment.is_at_input && kind == Kind::kAfterSynchronizedProcessingTime;
  return waits ? deadline < moment.now : deadline <= moment.now;
}

}  // namespace

// The questions that recurse over the tree, for one window at one moment.
class TriggerMachine::Walk {
 public:
  Walk(const TriggerMachine& machine, const TriggerMoment& moment)
      : nodes_(machine.nodes_), windows_merge_(machine.windows_merge_), moment_(moment) {}

  void OnElements(TriggerState& state, size_t node, int64_t count) const {
    TriggerProgress& progress = state[node];
    switch (kind(node)) {
      case Kind::kElementCount:
        progress.count += count;
        return;
      case Kind::kAfterProcessingTime:
      case Kind::kAfterSynchronizedProcessingTime:
        if (!progress.is_finished && progress.deadline == Timestamp::Max()) {
          progress.deadline = DeadlineFrom(moment_.now, *nodes_[node].trigger);
        }
        return;
      case Kind::kAfterEndOfWindow:
      case Kind::kAfterEach:
        // A merge can change whose turn it is, so on merging windows every child keeps count.
        if (windows_merge_) break;
        if (const auto child = CurrentChild(state, node)) OnElements(state, *child, count);
        return;
      default:
        break;
    }
    for (const size_t child : children(node)) OnElements(state, child, count);
  }

  bool IsReady(const TriggerState& state, size_t node) const {
    const TriggerProgress& progress = state[node];
    if (progress.is_finished) return false;
    switch (kind(node)) {
      case Kind::kDefault:
        return moment_.window_has_ended;
      case Kind::kAlways:
        return true;
      case Kind::kNever:
        return false;
      case Kind::kElementCount:
        return progress.count >= nodes_[node].trigger->element_count;
      case Kind::kAfterProcessingTime:
      case Kind::kAfterSynchronizedProcessingTime:
        return HasPassed(progress.deadline, kind(node), moment_);
      case Kind::kAfterEndOfWindow:
        return (moment_.window_has_ended && !progress.is_past_end) || IsCurrentReady(state, node);
      case Kind::kAfterEach:
        return IsCurrentReady(state, node);
      case Kind::kAfterAll:
        return absl::c_all_of(children(node), [&](size_t child) {
          return state[child].is_finished || IsReady(state, child);
        });
      case Kind::kAfterAny:
      case Kind::kOrFinally:
      case Kind::kRepeat:
        return absl::c_any_of(children(node), [&](size_t child) { return IsReady(state, child); });
    }
    return false;
  }

  void Fire(TriggerState& state, size_t node) const {
    switch (kind(node)) {
      case Kind::kElementCount:
      case Kind::kAfterProcessingTime:
      case Kind::kAfterSynchronizedProcessingTime:
        state[node] = {.is_finished = true};
        return;
      case Kind::kAfterEndOfWindow:
        FireAroundEndOfWindow(state, node);
        break;
      case Kind::kAfterEach:
        FireCurrentChild(state, node);
        break;
      default:
        for (const size_t child : children(node)) {
          if (IsReady(state, child)) Fire(state, child);
        }
    }
    FollowChildren(state, node);
  }

  // Requires `state` to be fresh from `node` down.
  void Merge(TriggerState& state, size_t node, const std::vector<TriggerState>& parts) const {
    TriggerProgress& progress = state[node];
    switch (kind(node)) {
      case Kind::kElementCount:
      case Kind::kAfterProcessingTime:
      case Kind::kAfterSynchronizedProcessingTime:
        progress = MergeLeaves(node, parts);
        return;
      case Kind::kAfterEndOfWindow:
        progress.is_past_end =
            moment_.window_has_ended &&
            absl::c_all_of(parts, [&](const TriggerState& part) { return part[node].is_past_end; });
        Merge(state, children(node)[progress.is_past_end ? 1 : 0], parts);
        break;
      default:
        for (const size_t child : children(node)) {
          Merge(state, child, parts);
          if (kind(node) == Kind::kAfterEach && !state[child].is_finished) break;
        }
    }
    FollowChildren(state, node);
  }

 private:
  Kind kind(size_t node) const { return nodes_[node].trigger->kind; }
  const std::vector<size_t>& children(size_t node) const { return nodes_[node].children; }

  // Whose turn it is under kAfterEndOfWindow or kAfterEach.
  std::optional<size_t> CurrentChild(const TriggerState& state, size_t node) const {
    if (kind(node) == Kind::kAfterEndOfWindow) {
      return children(node)[state[node].is_past_end ? 1 : 0];
    }
    for (const size_t child : children(node)) {
      if (!state[child].is_finished) return child;
    }
    return std::nullopt;
  }

  bool IsCurrentReady(const TriggerState& state, size_t node) const {
    const std::optional<size_t> child = CurrentChild(state, node);
    return child && IsReady(state, *child);
  }

  void FireAroundEndOfWindow(TriggerState& state, size_t node) const {
    if (moment_.window_has_ended && !state[node].is_past_end) {
      Reset(state, node, nodes_[node].subtree_end);
      state[node].is_past_end = true;
    } else {
      FireCurrentChild(state, node);
    }
  }

  // The children after the current one have not had their turn, so they forget this pane.
  void FireCurrentChild(TriggerState& state, size_t node) const {
    if (const std::optional<size_t> child = CurrentChild(state, node)) {
      Fire(state, *child);
      Reset(state, nodes_[*child].subtree_end, nodes_[node].subtree_end);
    }
  }

  // Restarts the children that repeat, and works out whether `node` has finished.
  void FollowChildren(TriggerState& state, size_t node) const {
    const auto is_finished = [&](size_t child) { return state[child].is_finished; };
    TriggerProgress& progress = state[node];
    switch (kind(node)) {
      case Kind::kAfterAll:
      case Kind::kAfterEach:
        progress.is_finished = absl::c_all_of(children(node), is_finished);
        break;
      case Kind::kAfterAny:
      case Kind::kOrFinally:
        progress.is_finished = absl::c_any_of(children(node), is_finished);
        break;
      case Kind::kAfterEndOfWindow:
        progress.is_finished = progress.is_past_end && !nodes_[node].trigger->has_late_firings;
        [[fallthrough]];
      default:
        for (const size_t child : children(node)) {
          if (is_finished(child)) Reset(state, child, nodes_[child].subtree_end);
        }
    }
  }

  static TriggerProgress MergeLeaves(size_t node, const std::vector<TriggerState>& parts) {
    TriggerProgress merged;
    for (const TriggerState& part : parts) {
      if (part[node].is_finished) return {.is_finished = true};
      merged.count += part[node].count;
      merged.deadline = std::min(merged.deadline, part[node].deadline);
    }
    return merged;
  }

  static void Reset(TriggerState& state, size_t first_node, size_t end_node) {
    for (size_t node = first_node; node < end_node; ++node) state[node] = {};
  }

  const std::vector<Node>& nodes_;
  bool windows_merge_;
  TriggerMoment moment_;
};

absl::StatusOr<TriggerMachine> TriggerMachine::For(const Windowing& windowing) {
  TriggerMachine machine;
  machine.windows_merge_ = windowing.merging != Windowing::Merging::kNone;
  machine.AddNodes(windowing.trigger);
  for (const Node& node : machine.nodes_) {
    if (!HasValidChildren(*node.trigger)) {
      return absl::InvalidArgumentError("a trigger has the wrong number of sub-triggers");
    }
  }
  return machine;
}

size_t TriggerMachine::AddNodes(const Trigger& trigger) {
  const size_t node = nodes_.size();
  nodes_.push_back({.trigger = &trigger});
  for (const Trigger& child : trigger.children) {
    const size_t child_node = AddNodes(child);
    nodes_[node].children.push_back(child_node);
  }
  nodes_[node].subtree_end = nodes_.size();
  return node;
}

void TriggerMachine::OnElements(TriggerState& state, int64_t count, Timestamp now) const {
  Walk(*this, {.now = now}).OnElements(state, 0, count);
}

TriggerState TriggerMachine::Merge(const std::vector<TriggerState>& parts,
                                   const TriggerMoment& moment) const {
  TriggerState state = InitialState();
  Walk(*this, moment).Merge(state, 0, parts);
  return state;
}

bool TriggerMachine::IsReady(const TriggerState& state, const TriggerMoment& moment) const {
  return Walk(*this, moment).IsReady(state, 0);
}

bool TriggerMachine::Fire(TriggerState& state, const TriggerMoment& moment) const {
  Walk(*this, moment).Fire(state, 0);
  return state[0].is_finished;
}

Timestamp TriggerMachine::NextDeadline(const TriggerState& state,
                                       const TriggerMoment& moment) const {
  Timestamp next = Timestamp::Max();
  for (size_t node = 0; node < state.size(); ++node) {
    const Timestamp deadline = state[node].deadline;
    if (!HasPassed(deadline, nodes_[node].trigger->kind, moment)) next = std::min(next, deadline);
  }
  return next;
}

}  // namespace joist::internal
