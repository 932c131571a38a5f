#include "joist/windows.h"

#include "joist/transforms/window_into.h"

namespace joist {
namespace {

template <typename WindowFn>
internal::WindowRule RuleOf(const WindowFn& fn) {
  return internal::StandardRule<WindowFn>::Of(fn);
}

bool IsSensible(Duration length) {
  return length > Duration(0) && length <= Timestamp::Max() - Timestamp();
}

std::optional<std::string> FindFault(const internal::Trigger& trigger) {
  using Kind = internal::Trigger::Kind;
  if (trigger.kind == Kind::kElementCount && trigger.element_count < 1) {
    return "AfterCount needs a count of at least 1";
  }
  const bool takes_list = trigger.kind == Kind::kAfterAll || trigger.kind == Kind::kAfterAny ||
                          trigger.kind == Kind::kAfterEach;
  if (takes_list && trigger.children.empty()) {
    return "AfterAll, AfterAny and AfterEach need at least one trigger";
  }
  for (const internal::Trigger::TimeStep& step : trigger.time_steps) {
    if (step.delay < Duration(0) || step.period < Duration(0)) {
      return "AfterProcessingTime cannot have a negative delay or period";
    }
  }
  for (const internal::Trigger& child : trigger.children) {
    if (auto fault = FindFault(child)) return fault;
  }
  return std::nullopt;
}

}  // namespace

std::array<IntervalWindow, 1> FixedWindows::Assign(Timestamp time) const {
  const internal::WindowRule rule = RuleOf(*this);
  return {rule.WindowFrom(rule.LatestStart(time.millis()))};
}

IntervalWindow FixedWindows::SideInputWindow(const IntervalWindow& main) const {
  return Assign(main.MaxTimestamp()).front();
}

std::vector<IntervalWindow> SlidingWindows::Assign(Timestamp time) const {
  const internal::WindowRule rule = RuleOf(*this);
  std::vector<IntervalWindow> windows;
  windows.reserve(static_cast<size_t>(size / period) + 1);
  for (int64_t start = rule.LatestStart(time.millis()); start + size.count() > time.millis();
       start -= period.count()) {
    windows.push_back(rule.WindowFrom(start));
  }
  return windows;
}

IntervalWindow SlidingWindows::SideInputWindow(const IntervalWindow& main) const {
  const int64_t too_early = main.MaxTimestamp().millis() - size.count();
  const internal::WindowRule rule = RuleOf(*this);
  return rule.WindowFrom(rule.LatestStart(too_early) + period.count());
}

namespace internal {

void DescribeWindows(const GlobalWindows& /*fn*/, WindowingNode& node) {
  node.urn = urn::kGlobalWindows;
}

void DescribeWindows(const FixedWindows& fn, WindowingNode& node) {
  node.urn = urn::kFixedWindows;
  node.size = node.period = fn.size;
  node.offset = fn.offset;
}

void DescribeWindows(const SlidingWindows& fn, WindowingNode& node) {
  node.urn = urn::kSlidingWindows;
  node.size = fn.size;
  node.period = fn.period;
  node.offset = fn.offset;
}

void DescribeWindows(const Sessions& fn, WindowingNode& node) {
  node.urn = urn::kSessionWindows;
  node.size = node.period = fn.gap;
  node.rules.merging = Windowing::Merging::kOverlapping;
}

void CheckWindowing(const WindowingNode& node, Graph& graph) {
  const bool has_lengths = !node.urn.empty() && !node.is_global();
  if (has_lengths && !(IsSensible(node.size) && IsSensible(node.period))) {
    graph.Refuse("a window's size, period or gap must be positive, and within the range of time");
  }
  if (node.rules.allowed_lateness < Duration(0)) {
    graph.Refuse("the allowed lateness cannot be negative");
  }
  if (const auto fault = FindFault(node.rules.trigger)) graph.Refuse(*fault);
}

}  // namespace internal
}  // namespace joist
