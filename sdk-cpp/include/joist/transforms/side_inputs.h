// Whole collections as extra arguments of a function:
//
//   words | Filter([](std::string_view word, size_t limit) { ... }, AsSingleton(limit))
#pragma once

#include <type_traits>
#include <utility>

#include "joist/harness/side_input_views.h"
#include "joist/pcollection.h"

namespace joist {
namespace internal {

template <typename Kind>
struct SideInputArgument {
  CollectionRef collection;
  Kind kind;
};

template <typename K>
constexpr void CheckCanLookUp() {
  static_assert(Codec<K>::kDeterministic,
                "Equal keys of this type can have different bytes, so they cannot be looked up: "
                "use an ordered container, or a coder that is deterministic.");
}

}  // namespace internal

// The function gets a `const T&`. The collection must have exactly one element.
template <typename T>
internal::SideInputArgument<internal::SingletonAccess<T>> AsSingleton(const PCollection<T>& input) {
  return {internal::Access::RefOf(input), {}};
}

// As above, but the collection may be empty.
template <typename T>
internal::SideInputArgument<internal::SingletonAccess<T>> AsSingleton(
    const PCollection<T>& input, std::type_identity_t<T> if_empty) {
  return {internal::Access::RefOf(input), {std::move(if_empty)}};
}

// The function gets a `const Iterable<T>&`.
template <typename T>
internal::SideInputArgument<internal::IterableAccess<T>> AsIterable(const PCollection<T>& input) {
  return {internal::Access::RefOf(input), {}};
}

// The function gets a `const MapView<K, V>&`.
template <typename K, typename V>
internal::SideInputArgument<internal::KeyedAccess<MapView, K, V>> AsMap(const PTable<K, V>& input) {
  internal::CheckCanLookUp<K>();
  return {internal::Access::RefOf(input), {}};
}

// The function gets a `const MultimapView<K, V>&`.
template <typename K, typename V>
internal::SideInputArgument<internal::KeyedAccess<MultimapView, K, V>> AsMultimap(
    const PTable<K, V>& input) {
  internal::CheckCanLookUp<K>();
  return {internal::Access::RefOf(input), {}};
}

}  // namespace joist
