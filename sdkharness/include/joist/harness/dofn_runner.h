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
      "After its element, the function needs one parameter for each side input, in order: "
      "pass AsSingleton(collection) or the like after the function, or Bind a plain value.");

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

  Fn& fn() { return fn_; }
  const Fn& fn() const { return fn_; }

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

  // `extra` points to the fired timer, or to a splittable DoFn's claims and watermark.
  template <typename Element, typename Extra = std::nullptr_t>
  decltype(auto) Call(const Element& element, const ElementInfo& info, Extra extra = nullptr) {
    return [&]<size_t... kParam>(std::index_sequence<kParam...>) -> decltype(auto) {
      if constexpr (HasProcess<Fn>) {
        return fn_.Process(element, Argument<Traits, kParam>(info, extra)...);
      } else {
        return fn_(element, Argument<Traits, kParam>(info, extra)...);
      }
    }(std::make_index_sequence<Traits::kRoles.size()>());
  }

  // As Call(), for a method whose emitters and side inputs are the first few of Process's.
  template <typename Method, typename Key, typename Extra>
  void CallMethod(Method method, const Key& key, const ElementInfo& info, Extra extra) {
    using Own = DoFnTraits<Shape::kProcess, Key, Fn, decltype(SignatureOf(method))>;
    [&]<size_t... kParam>(std::index_sequence<kParam...>) {
      if constexpr (std::is_member_function_pointer_v<Method>) {
        (fn_.*method)(key, Argument<Own, kParam>(info, extra)...);
      } else {
        method(key, Argument<Own, kParam>(info, extra)...);
      }
    }(std::make_index_sequence<Own::kRoles.size()>());
  }

 private:
  template <typename Callee, size_t kParam, typename Extra>
  decltype(auto) Argument(const ElementInfo& info, [[maybe_unused]] Extra extra) {
    constexpr Role kRole = Callee::kRoles[kParam];
    constexpr size_t kOrdinal = Callee::Count(kRole, kParam);
    if constexpr (kRole == Role::kEmitter) {
      return output<Callee::kResultOutputs + kOrdinal>();
    } else if constexpr (kRole == Role::kSideInput) {
      return std::get<kOrdinal>(side_inputs_).View(info.window);
    } else if constexpr (kRole == Role::kFinalizer) {
      return (finalizer_);
    } else if constexpr (kRole == Role::kTracker) {
      return (extra->claims);
    } else if constexpr (kRole == Role::kWatermark) {
      return (extra->watermark);
    } else if constexpr (kRole == Role::kTimer) {
      return *extra;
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
