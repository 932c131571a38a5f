// What the harness does with a window function: it assigns windows, and on the runner's behalf
// merges them and maps them to those of a side input.
#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/harness/pardo_operator.h"

namespace joist {

// Says that the windows `parts` become the one window `merged`.
struct WindowMerge {
  IntervalWindow merged;
  std::vector<IntervalWindow> parts;
};

namespace internal {

template <typename T, typename WindowFn>
struct AssignWindows {
  void Process(ViewOf<T> element, const ElementInfo& info, Emitter<T>& emit) const {
    ElementInfo assigned = info;
    for (const IntervalWindow& window : WindowsOf(element, info.timestamp)) {
      assigned.window = window;
      Output<T>::Of(emit).SetInfo(assigned);
      emit(element);
    }
  }

  auto WindowsOf(ViewOf<T> element, Timestamp time) const {
    if constexpr (requires { fn.Assign(time); }) {
      return fn.Assign(time);
    } else if constexpr (requires { fn.Assign(element, time); }) {
      return fn.Assign(element, time);
    } else {
      return fn.Assign(T(element), time);
    }
  }

  WindowFn fn;
};

// The standard window functions specialize this, with `static WindowRule Of(const WindowFn&)`.
template <typename WindowFn>
struct StandardRule {};

// Leaves it to the readers to find each element's windows, if they need them.
template <typename T, typename WindowFn>
class WindowRuleOperator final
    : public ParDoOperator<DoFnSpec<Shape::kProcess, T, AssignWindows<T, WindowFn>>> {
 public:
  using Base = ParDoOperator<DoFnSpec<Shape::kProcess, T, AssignWindows<T, WindowFn>>>;

  WindowRuleOperator(const WindowFn& fn, OperatorContext& context)
      : Base(std::tuple(AssignWindows<T, WindowFn>{fn}), context),
        rule_(StandardRule<WindowFn>::Of(fn)) {}

  void Consume(const Batch& batch) override {
    // An element that is in several windows becomes as many, and one in a gap becomes none.
    if (batch.WindowedSize() != batch.size() || rule_.leaves_gaps()) return Base::Consume(batch);
    const Column<T>& column = TypedBatch<T>::ColumnOf(batch);
    this->template output<0>().EmitOneForEach(batch, &rule_, [&](size_t index, const auto& put) {
      put(column.ViewAt(index), column.TextAt(index));
    });
  }

 private:
  const WindowRule rule_;
};

using WindowMapper = std::function<IntervalWindow(const IntervalWindow&)>;
using WindowMerger = std::function<std::vector<WindowMerge>(const std::vector<IntervalWindow>&)>;

std::unique_ptr<Operator> MakeMapWindows(WindowMapper mapper, OperatorContext& context);
std::unique_ptr<Operator> MakeMergeWindows(WindowMerger merger, OperatorContext& context);

// Requires an operator that MakeMapWindows() made.
const WindowMapper& MapperOf(const Operator& op);

template <typename WindowFn>
concept MergesWindows = requires { &WindowFn::Merge; };

template <typename WindowFn>
concept MapsWindows = requires { &WindowFn::SideInputWindow; };

// For Registered<>.
template <typename T, typename WindowFn>
struct WindowFunction {
  using Fields = WindowFn;

  static std::unique_ptr<Operator> Make(Phase phase, WindowFn fn, OperatorContext& context) {
    if constexpr (MapsWindows<WindowFn>) {
      const auto map = [fn](const IntervalWindow& main) { return fn.SideInputWindow(main); };
      if (phase == Phase::kMapWindows) return MakeMapWindows(map, context);
    }
    if constexpr (MergesWindows<WindowFn>) {
      const auto merge = [fn](const std::vector<IntervalWindow>& all) { return fn.Merge(all); };
      if (phase == Phase::kMergeWindows) return MakeMergeWindows(merge, context);
    }
    if (phase != Phase::kProcess) return nullptr;
    if constexpr (requires { StandardRule<WindowFn>::Of(fn); }) {
      return std::make_unique<WindowRuleOperator<T, WindowFn>>(fn, context);
    } else {
      return MakeParDo<T>(AssignWindows<T, WindowFn>{std::move(fn)}, context);
    }
  }
};

}  // namespace internal
}  // namespace joist
