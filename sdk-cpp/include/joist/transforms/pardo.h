// Transforms that call a function on each element.
//
// A function is a lambda without captures, a Bind(), or a plain struct with a Process method or an
// operator(). It runs in another process, to which its fields travel and globals do not. Its first
// parameter is the element; a std::string may be taken as a std::string_view, which is faster.
// After that, in any order, it may take Emitter<T>&, const ElementInfo&, BundleFinalizer&, and one
// parameter for each side input. A struct may also have the methods Setup(), StartBundle(),
// FinishBundle(), which may take all the emitters, and Teardown().
#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/harness/pardo_operator.h"
#include "joist/harness/registry.h"
#include "joist/harness/splittable_operator.h"
#include "joist/harness/stateful_operator.h"
#include "joist/pcollection.h"
#include "joist/transforms/side_inputs.h"

namespace joist {
namespace internal {

template <typename Fn>
constexpr auto CheckCanTravel() {
  static_assert(!std::is_pointer_v<Fn>,
                "A function pointer cannot travel to a worker: write a lambda that calls it.");
  static_assert(std::is_default_constructible_v<Fn>,
                "A lambda with captures cannot travel to a worker: write Bind(lambda, values...) "
                "and take the values as its first parameters, or write a struct with fields.");
}

template <typename Fn>
concept IsSplittable = requires { &Fn::InitialRestriction; };

template <typename Fn>
concept HasOnTimer = requires { &Fn::OnTimer; };

// Nothing, one collection, or a tuple of them.
template <typename... Out>
auto AddOutputs([[maybe_unused]] Graph& graph, std::type_identity<std::tuple<Out...>> /*types*/) {
  if constexpr (sizeof...(Out) == 1) {
    return AddOutput<Out...>(graph);
  } else if constexpr (sizeof...(Out) > 1) {
    return std::tuple{AddOutput<Out>(graph)...};
  }
}

template <Shape kShape, bool kDeadLetters, typename Fn, typename... Kind>
class ParDoTransform : public BuiltIn {
 public:
  ParDoTransform(std::string name, Fn fn, std::tuple<SideInputArgument<Kind>...> side_inputs)
      : BuiltIn(std::move(name)), fn_(std::move(fn)), side_inputs_(std::move(side_inputs)) {
    CheckCanTravel<Fn>();
  }

  // Adds a last output, of DeadLetter<T>, for the elements on which the function throws. What it
  // emitted for such an element is dropped, and the bundle goes on.
  ParDoTransform<kShape, true, Fn, Kind...> WithDeadLetters() const {
    static_assert(!IsSplittable<Fn>,
                  "A splittable DoFn cannot have dead letters: catch inside it.");
    return {Name(), fn_, side_inputs_};
  }

  template <typename In>
  auto Expand(const PCollection<In>& input) const {
    CheckCanTravel<Fn>();
    static_assert(!IsStateful<Fn> || kIsPair<In>,
                  "State and timers are kept per key: apply WithKeys first.");
    // FlatMap takes a function that returns a container, or one that emits.
    constexpr bool kEmits =
        kShape == Shape::kFlatMap && std::is_void_v<typename SignatureFor<In, Fn>::Result>;
    using Spec = DoFnSpec<kEmits ? Shape::kProcess : kShape, In, Fn, Kind...>;
    using Extra = std::conditional_t<kDeadLetters, std::tuple<DeadLetter<In>>, std::tuple<>>;

    Graph& graph = Access::GraphOf(input);
    graph.AddInput(Access::RefOf(input));
    [[maybe_unused]] const auto add_side_inputs = [&](const auto&... side) {
      (graph.AddSideInput(side.collection, side.kind.kIsMultimap), ...);
      return typename Spec::Fields(fn_, side.kind...);
    };
    // After a failed check, describing would only bury its message.
    if constexpr (std::is_default_constructible_v<Fn> && (!IsStateful<Fn> || kIsPair<In>)) {
      Describe<Spec>(graph, std::apply(add_side_inputs, side_inputs_));
    }
    using Outputs = Concatenated<typename Spec::Traits::Outputs, Extra>;
    return AddOutputs(graph, std::type_identity<Outputs>());
  }

 private:
  friend class Retracting<ParDoTransform>;

  template <typename Spec>
  static void Describe(Graph& graph, const typename Spec::Fields& fields) {
    TransformNode& node = graph.current();
    static_assert(IsSplittable<Fn> == (Spec::Traits::Count(Role::kTracker) == 1),
                  "A splittable DoFn needs both an InitialRestriction method and a "
                  "RestrictionTracker<R>& parameter.");
    static_assert(Spec::kShape != Shape::kProcess || IsSplittable<Fn> ||
                      std::is_void_v<typename Spec::Traits::Result>,
                  "ParDo would drop what this function returns: use Map, or take an Emitter<T>&.");
    node.urn = urn::kParDo;
    node.requests_finalization = Spec::Traits::Count(Role::kFinalizer) > 0;
    node.needs_stable_input = requires { requires Fn::kRequiresStableInput; };
    if constexpr (IsSplittable<Fn>) {
      static_assert(Spec::kShape == Shape::kProcess, "Apply a splittable DoFn with ParDo.");
      node.restriction_coder = Codec<Tracked<RestrictionOf<Fn, typename Spec::In>>>::Spec();
      node.is_unbounded = IsUnbounded<Fn>;
      node.function = Registered<SplittableFunction<Spec>>::Payload(fields);
    } else if constexpr (IsStateful<Fn>) {
      DescribeState<typename Spec::In>(graph, std::get<0>(fields));
      node.function = Registered<ParDoFunction<StatefulOperator, Spec>>::Payload(fields);
    } else if constexpr (kDeadLetters) {
      node.function = Registered<ParDoFunction<DeadLetterOperator, Spec>>::Payload(fields);
    } else {
      node.function = Registered<ParDoFunction<ParDoOperator, Spec>>::Payload(fields);
    }
  }

  template <typename In>
  static void DescribeState(Graph& graph, const Fn& fn) {
    static_assert(Codec<typename In::first_type>::kDeterministic,
                  "State and timers need a key whose coder is deterministic.");
    static_assert(!kDeadLetters, "A DoFn with state cannot have dead letters: catch inside it.");
    for (CellSpec& cell : CellSpecsOf(fn)) {
      const bool is_timer =
          cell.kind == CellSpec::Kind::kEventTimer || cell.kind == CellSpec::Kind::kProcessingTimer;
      if (is_timer && !HasOnTimer<Fn>)
        graph.Refuse("it has a timer, so it needs an OnTimer method");
      graph.AddCell(std::move(cell));
    }
    if constexpr (requires { &Fn::OnWindowExpiration; }) {
      graph.AddCell({CellSpec::Kind::kEventTimer, kWindowExpirationFamily});
    }
    graph.current().needs_sorted_input = requires { requires Fn::kRequiresTimeSortedInput; };
  }

  Fn fn_;
  std::tuple<SideInputArgument<Kind>...> side_inputs_;
};

// "Map" for a lambda, and "Map(Parse)" for a struct.
std::string DefaultName(const char* transform, const std::type_info* function);

template <typename Fn>
inline constexpr bool kIsBound = false;
template <typename Fn, typename... Values>
inline constexpr bool kIsBound<Bound<Fn, Values...>> = true;

template <Shape kShape, typename Fn, typename... Kind>
ParDoTransform<kShape, false, Fn, Kind...> MakeParDoTransform(const char* name, Fn fn,
                                                              SideInputArgument<Kind>... sides) {
  constexpr bool kHasName = std::is_aggregate_v<Fn> && !kIsBound<Fn>;
  return {DefaultName(name, kHasName ? &typeid(Fn) : nullptr), std::move(fn),
          std::tuple(std::move(sides)...)};
}

}  // namespace internal

// A lambda with values for its first parameters: what a capture would be, but able to travel.
template <typename Fn, typename... Values>
internal::Bound<Fn, internal::Owned<Values>...> Bind(Fn /*lambda*/, Values&&... values) {
  static_assert(std::is_empty_v<Fn>, "Bind takes a lambda without captures.");
  return {std::tuple<internal::Owned<Values>...>(std::forward<Values>(values)...)};
}

// Gives one PCollection for each Emitter of the function: nothing, a collection, or a tuple.
//
// A struct with `R InitialRestriction(const In&)` is splittable: its Process takes a
// RestrictionTracker<R>& and may return a Continuation. It may also have
// `std::vector<R> Split(const In&, const R&)`, to start in parallel. One that may never end
// declares `static constexpr bool kIsUnbounded = true`, and `WatermarkPolicy Watermark() const`.
// A drain drops the restrictions of such a DoFn, and finishes those of any other, unless it has
// `std::optional<R> Truncate(const In&, const R&)` to say which finite part is still to be done.
//
// One with `static constexpr bool kRequiresStableInput = true` gets an element only once it is
// durable, so that a retry sees the same element again, though perhaps in another bundle.
//
// For state and timers, see joist/state.h.
template <typename Fn, typename... Kind>
auto ParDo(Fn fn, internal::SideInputArgument<Kind>... side_inputs) {
  return internal::MakeParDoTransform<internal::Shape::kProcess>("ParDo", std::move(fn),
                                                                 std::move(side_inputs)...);
}

// One output for each element: the function's result.
template <typename Fn, typename... Kind>
auto Map(Fn fn, internal::SideInputArgument<Kind>... side_inputs) {
  return internal::MakeParDoTransform<internal::Shape::kMap>("Map", std::move(fn),
                                                             std::move(side_inputs)...);
}

// Any number of outputs for each element: the function returns a container, or takes an Emitter.
template <typename Fn, typename... Kind>
auto FlatMap(Fn fn, internal::SideInputArgument<Kind>... side_inputs) {
  return internal::MakeParDoTransform<internal::Shape::kFlatMap>("FlatMap", std::move(fn),
                                                                 std::move(side_inputs)...);
}

// The elements for which the function returns true.
template <typename Fn, typename... Kind>
auto Filter(Fn fn, internal::SideInputArgument<Kind>... side_inputs) {
  return internal::MakeParDoTransform<internal::Shape::kFilter>("Filter", std::move(fn),
                                                                std::move(side_inputs)...);
}

}  // namespace joist
