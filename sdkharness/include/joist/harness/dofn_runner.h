// Calls a user's function with the arguments that it declares, through its life cycle.
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/harness/operator.h"
#include "joist/harness/side_input_views.h"
#include "joist/harness/signature.h"

namespace joist::internal {

// A user's function as a transform applies it. `Access` are the kinds of its side inputs.
template <Shape kValue, typename Element, typename Function, typename... Access>
struct DoFnSpec {
  static constexpr Shape kShape = kValue;
  using In = Element;
  using Fn = Function;
  using Traits = DoFnTraits<kShape, In, Fn>;
  using Fields = std::tuple<Fn, Access...>;
  using SideInputs = std::tuple<CachedSideInput<Access>...>;

  static_assert(
      Traits::Count(Role::kSideInput) == sizeof...(Access),
      "After its element, the function needs one parameter for each side input, in order. "
      "Its other parameters may be Emitter<T>&, const ElementInfo& and BundleFinalizer&.");

  static SideInputs OpenSideInputs(Fields& fields, OperatorContext& context) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return SideInputs({std::move(std::get<kIndex + 1>(fields)), kIndex, context}...);
    }(std::index_sequence_for<Access...>());
  }
};

// Emits what a function returned, which may hold views where the element type holds strings.
template <typename T, typename Value>
void EmitResult(Emitter<T>& emit, Value&& value) {
  if constexpr (std::is_invocable_v<Emitter<T>&, Value>) {
    emit(std::forward<Value>(value));
  } else {
    emit(T(std::forward<Value>(value)));
  }
}

template <typename Fn>
void SetUpIfDeclared(Fn& fn) {
  if constexpr (requires { &Fn::Setup; }) fn.Setup();
}

template <typename Fn>
void TearDownIfDeclared(Fn& fn) {
  if constexpr (requires { &Fn::Teardown; }) fn.Teardown();
}

// All of a DoFn's operator but Consume().
template <typename Spec, typename Outputs = typename Spec::Traits::Outputs>
class DoFnRunner;

template <typename Spec, typename... Out>
class DoFnRunner<Spec, std::tuple<Out...>> : public Operator {
 public:
  using Fn = typename Spec::Fn;
  using Traits = typename Spec::Traits;

  DoFnRunner(typename Spec::Fields fields, OperatorContext& context)
      : side_inputs_(Spec::OpenSideInputs(fields, context)),
        fn_(std::move(std::get<0>(fields))),
        finalizer_(context) {}

  std::vector<Outlet*> outlets() override {
    std::vector<Outlet*> outlets;
    ForEachOutput([&](auto& output) { outlets.push_back(&output.outlet()); });
    return outlets;
  }

  void Setup() override { SetUpIfDeclared(fn_); }

  void StartBundle() override {
    std::apply([](auto&... side_input) { (side_input.StartBundle(), ...); }, side_inputs_);
    if constexpr (requires { &Fn::StartBundle; }) fn_.StartBundle();
  }

  // Outputs of FinishBundle get the timestamp and window of the bundle's last element.
  void FinishBundle() override {
    if constexpr (requires { fn_.FinishBundle(); }) {
      fn_.FinishBundle();
    } else if constexpr (requires { &Fn::FinishBundle; }) {
      std::apply([&](Emitter<Out>&... emit) { fn_.FinishBundle(emit...); }, outputs_);
      Flush();
    }
  }

  void Teardown() override { TearDownIfDeclared(fn_); }

 protected:
  template <typename Visit>
  void ForEachOutput(Visit&& visit) {
    std::apply([&](auto&... output) { (visit(output), ...); }, outputs_);
  }

  template <size_t kIndex>
  auto& output() {
    return std::get<kIndex>(outputs_);
  }

  void SetInfo(const ElementInfo& info) {
    ForEachOutput([&](auto& output) { output.SetInfo(info); });
  }

  void Flush() {
    ForEachOutput([](auto& output) { output.Flush(); });
  }

  template <typename Element, typename Tracker = std::nullptr_t>
  decltype(auto) Call(const Element& element, const ElementInfo& info, Tracker tracker = nullptr) {
    return [&]<size_t... kParam>(std::index_sequence<kParam...>) -> decltype(auto) {
      if constexpr (HasProcess<Fn>) {
        return fn_.Process(element, Argument<kParam>(info, tracker)...);
      } else {
        return fn_(element, Argument<kParam>(info, tracker)...);
      }
    }(std::make_index_sequence<Traits::kRoles.size()>());
  }

 private:
  template <size_t kParam, typename Tracker>
  decltype(auto) Argument(const ElementInfo& info, [[maybe_unused]] Tracker tracker) {
    constexpr Role kRole = Traits::kRoles[kParam];
    constexpr size_t kOrdinal = Traits::Count(kRole, kParam);
    if constexpr (kRole == Role::kEmitter) {
      return output<Traits::kResultOutputs + kOrdinal>();
    } else if constexpr (kRole == Role::kSideInput) {
      return std::get<kOrdinal>(side_inputs_).View();
    } else if constexpr (kRole == Role::kFinalizer) {
      return (finalizer_);
    } else if constexpr (kRole == Role::kTracker) {
      return *tracker;
    } else {
      return info;
    }
  }

  typename Spec::SideInputs side_inputs_;
  Fn fn_;
  BundleFinalizer finalizer_;
  std::tuple<Output<Out>...> outputs_;
};

}  // namespace joist::internal
