// What a user's function takes and gives, read from its parameter list.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/harness/dofn_parameters.h"
#include "joist/harness/emitter.h"
#include "joist/harness/restriction.h"

namespace joist::internal {

// The element type that holds a copy of a value of type T.
template <typename T>
struct OwnedImpl {
  using Type = T;
};
template <typename T>
using Owned = typename OwnedImpl<std::decay_t<T>>::Type;
template <>
struct OwnedImpl<std::string_view> {
  using Type = std::string;
};
template <>
struct OwnedImpl<const char*> {
  using Type = std::string;
};
template <typename A, typename B>
struct OwnedImpl<std::pair<A, B>> {
  using Type = std::pair<Owned<A>, Owned<B>>;
};

template <typename R, typename... Param>
struct Signature {
  using Result = R;
  using Params = std::tuple<Param...>;
};

template <typename R, typename Class, bool kNoexcept, typename... Param>
Signature<R, Param...> SignatureOf(R (Class::*)(Param...) noexcept(kNoexcept));
template <typename R, typename Class, bool kNoexcept, typename... Param>
Signature<R, Param...> SignatureOf(R (Class::*)(Param...) const noexcept(kNoexcept));
template <typename R, bool kNoexcept, typename... Param>
Signature<R, Param...> SignatureOf(R (*)(Param...) noexcept(kNoexcept));

template <size_t kCount, typename R, typename First, typename... Rest>
auto DropParams(Signature<R, First, Rest...> signature) {
  if constexpr (kCount == 0) {
    return signature;
  } else {
    return DropParams<kCount - 1>(Signature<R, Rest...>());
  }
}

template <typename Fn>
concept HasProcess = requires { &Fn::Process; };

template <typename In, typename Fn>
auto FindSignature(const Fn* /*fn*/) {
  if constexpr (HasProcess<Fn>) {
    return decltype(SignatureOf(&Fn::Process))();
  } else if constexpr (requires { &Fn::operator(); }) {
    return decltype(SignatureOf(&Fn::operator()))();
  } else if constexpr (requires { &Fn::template operator()<const In&>; }) {
    return decltype(SignatureOf(&Fn::template operator()<const In&>))();
  } else {
    static_assert(kAlwaysFalse<Fn>,
                  "Pass a lambda, or a struct with one Process method or operator(), in which only "
                  "the element's parameter may be `auto`.");
  }
}

template <typename In, typename Fn, typename... Values>
auto FindSignature(const Bound<Fn, Values...>* /*fn*/) {
  return DropParams<sizeof...(Values)>(FindSignature<In>(static_cast<const Fn*>(nullptr)));
}

enum class Role : uint8_t { kEmitter, kInfo, kFinalizer, kTracker, kWatermark, kTimer, kSideInput };

// The role of a parameter after the element's, and the outputs that it adds.
template <Role kValue, typename... Out>
struct ParamRole {
  static constexpr Role kRole = kValue;
  using Outputs = std::tuple<Out...>;
};
template <typename Param>
struct RoleOf : ParamRole<Role::kSideInput> {};
template <typename T>
struct RoleOf<Emitter<T>> : ParamRole<Role::kEmitter, T> {};
template <>
struct RoleOf<ElementInfo> : ParamRole<Role::kInfo> {};
template <>
struct RoleOf<BundleFinalizer> : ParamRole<Role::kFinalizer> {};
template <>
struct RoleOf<WatermarkEstimator> : ParamRole<Role::kWatermark> {};
template <>
struct RoleOf<FiredTimer> : ParamRole<Role::kTimer> {};
template <typename Restriction>
struct RoleOf<RestrictionTracker<Restriction>> : ParamRole<Role::kTracker> {};

// What becomes of a function's result.
enum class Shape : uint8_t {
  kProcess,  // Nothing: it has emitters.
  kMap,      // It is the output.
  kFlatMap,  // Each of its items is an output.
  kFilter,   // If true, the element is the output.
};

template <typename... Tuples>
using Concatenated = decltype(std::tuple_cat(std::declval<Tuples>()...));

template <Shape kShape, typename In, typename Result>
auto ResultOutputs() {
  if constexpr (kShape == Shape::kProcess) {
    return std::type_identity<std::tuple<>>();
  } else if constexpr (kShape == Shape::kFilter) {
    return std::type_identity<std::tuple<In>>();
  } else if constexpr (kShape == Shape::kMap) {
    static_assert(!std::is_void_v<Result>,
                  "Map's function must return a value: return one, or use ParDo.");
    return std::type_identity<std::tuple<Owned<Result>>>();
  } else {
    return std::type_identity<std::tuple<Owned<typename std::decay_t<Result>::value_type>>>();
  }
}

template <typename In, typename Fn>
using SignatureFor = decltype(FindSignature<In>(static_cast<const Fn*>(nullptr)));

template <Shape kShape, typename In, typename Fn, typename = SignatureFor<In, Fn>>
struct DoFnTraits;

template <Shape kShape, typename In, typename Fn, typename R, typename Element, typename... Param>
struct DoFnTraits<kShape, In, Fn, Signature<R, Element, Param...>> {
  using Result = R;
  using Outputs = Concatenated<typename decltype(ResultOutputs<kShape, In, R>())::type,
                               typename RoleOf<std::remove_cvref_t<Param>>::Outputs...>;

  static constexpr size_t kResultOutputs = kShape == Shape::kProcess ? 0 : 1;
  static constexpr std::array<Role, sizeof...(Param)> kRoles{
      RoleOf<std::remove_cvref_t<Param>>::kRole...};

  // A function that accepts the element's view is spared a copy.
  static constexpr bool kTakesView = !std::is_same_v<std::remove_cvref_t<Element>, In> &&
                                     std::is_convertible_v<ViewOf<In>, Element>;

  static_assert(kTakesView || std::is_convertible_v<const In&, Element>,
                "The function's first parameter must accept the collection's element type, by "
                "value or by const reference.");

  // How many of the first `params` parameters after the element have `role`.
  static constexpr size_t Count(Role role, size_t params = sizeof...(Param)) {
    size_t count = 0;
    for (size_t i = 0; i < params; ++i) count += kRoles[i] == role ? 1 : 0;
    return count;
  }
};

}  // namespace joist::internal
