// Where in event time elements are grouped, and when the groups are emitted.
#pragma once

#include <cstdint>
#include <utility>

#include "joist/harness/registry.h"
#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"
#include "joist/triggers.h"
#include "joist/windows.h"

namespace joist {

// The timestamp of a pane.
enum class OutputTime : uint8_t { kEndOfWindow, kEarliest, kLatest };

// Which panes are emitted even if they hold no new data.
struct EmptyPanes {
  bool on_time = true;
  bool final = false;
};

namespace internal {

// What runners know of the standard window functions.
void DescribeWindows(const GlobalWindows& fn, WindowingNode& node);
void DescribeWindows(const FixedWindows& fn, WindowingNode& node);
void DescribeWindows(const SlidingWindows& fn, WindowingNode& node);
void DescribeWindows(const Sessions& fn, WindowingNode& node);

template <typename WindowFn>
void DescribeWindows(const WindowFn& /*fn*/, WindowingNode& node) {
  node.urn.clear();
  if (MergesWindows<WindowFn>) node.rules.merging = Windowing::Merging::kBySdk;
}

// Refuses the current transform if a size or a trigger makes no sense.
void CheckWindowing(const WindowingNode& node, Graph& graph);

template <typename T, typename Fn>
struct Restamp {
  void Process(const T& element, Emitter<T>& emit) { emit.At(fn(element), element); }

  Fn fn;
};

}  // namespace internal

// Puts each element into the windows that `fn` assigns. Later groupings work per window. By
// default each window is emitted once, when the watermark passes its end, and late data is dropped.
template <typename WindowFn>
class WindowInto : public internal::BuiltIn {
 public:
  explicit WindowInto(WindowFn fn) : BuiltIn("WindowInto"), fn_(std::move(fn)) {
    internal::CheckCanTravel<WindowFn>();
  }

  WindowInto Triggering(const Trigger& trigger) const {
    return With(&internal::Windowing::trigger, internal::SpecOf(trigger));
  }

  // Each pane holds all of its window's data so far, not only what is new.
  WindowInto Accumulating() const {
    return With(&internal::Windowing::accumulation,
                internal::Windowing::Accumulation::kAccumulating);
  }

  // Keeps a window open for this long after the watermark has passed its end.
  WindowInto WithAllowedLateness(Duration lateness) const {
    return With(&internal::Windowing::allowed_lateness, lateness);
  }

  WindowInto WithOutputTime(OutputTime time) const {
    using Rule = internal::Windowing::OutputTime;
    const Rule in_pane =
        time == OutputTime::kEarliest ? Rule::kEarliestInPane : Rule::kLatestInPane;
    return With(&internal::Windowing::output_time,
                time == OutputTime::kEndOfWindow ? Rule::kEndOfWindow : in_pane);
  }

  WindowInto WithEmptyPanes(EmptyPanes panes) const {
    return With(&internal::Windowing::emit_empty_on_time_pane, panes.on_time)
        .With(&internal::Windowing::emit_empty_final_pane, panes.final);
  }

  template <typename T>
  PCollection<T> Expand(const PCollection<T>& input) const {
    internal::WindowingNode windowing{
        .rules = rules_,
        .function = internal::Registered<internal::WindowFunction<T, WindowFn>>::Payload(fn_),
        .maps_windows = internal::MapsWindows<WindowFn>};
    internal::DescribeWindows(fn_, windowing);

    internal::Graph& graph = internal::Access::GraphOf(input);
    internal::CheckWindowing(windowing, graph);
    graph.current().urn = internal::urn::kWindowInto;
    graph.current().function = windowing.function;
    graph.AddInput(internal::Access::RefOf(input));
    graph.SetOutputWindowing(std::move(windowing));
    return internal::AddOutput<T>(graph);
  }

 private:
  template <typename Field>
  WindowInto With(Field internal::Windowing::* field, Field value) const {
    WindowInto copy = *this;
    copy.rules_.*field = std::move(value);
    return copy;
  }

  WindowFn fn_;
  internal::Windowing rules_;
};

// Gives each element the Timestamp that `fn` returns for it. In an unbounded collection, moving an
// element back in time can make it late.
template <typename Fn>
class WithTimestamps : public internal::BuiltIn {
 public:
  explicit WithTimestamps(Fn fn) : BuiltIn("WithTimestamps"), fn_(std::move(fn)) {
    internal::CheckCanTravel<Fn>();
  }

  template <typename T>
  PCollection<T> Expand(const PCollection<T>& input) const {
    return ParDo(internal::Restamp<T, Fn>{fn_}).Expand(input);
  }

 private:
  Fn fn_;
};

}  // namespace joist
