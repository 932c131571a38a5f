// Collections whose elements can be taken back.
//
//   events | WithRetractions() | CombinePerKey(Sum()) | Map(Rank) | CountPerKey() | ToChanges();
//
// A grouping of such a collection retracts the panes that a new one replaces, and honours the
// retractions that reach it. joist/transforms/retractions.h has the transforms that apply.
#pragma once

#include <utility>

#include "joist/pcollection.h"

namespace joist {

// An element that is added, or an earlier one that is taken back.
template <typename T>
struct Change {
  friend bool operator==(const Change&, const Change&) = default;

  T value{};
  bool is_retraction = false;
};

namespace internal {

// Each transform that has such a form specializes this.
template <typename Transform>
class Retracting {
  static_assert(kAlwaysFalse<Transform>,
                "This transform would take a retraction for a value. Apply ToChanges() before it, "
                "or WithRetractions() to its other inputs.");
};

template <typename Input, typename Transform>
auto FormFor(const Transform& transform) {
  if constexpr (requires(const Input& input) { transform.Expand(input); }) {
    return transform;
  } else {
    return Retracting<Transform>(transform);
  }
}

template <typename Input, typename Transform>
auto FormFor(const NamedTransform<Transform>& named) {
  return Named(named.name, FormFor<Input>(named.transform));
}

}  // namespace internal

// The elements that have been added and not retracted. It is not a PCollection, so that nothing
// can read it by mistake. A user's transform applies to it if its Expand takes one.
template <typename T>
class RetractingCollection {
 public:
  using Element = T;

  PBegin pipeline() const { return internal::Access::Make<PBegin>(ref_); }

  template <typename Transform>
  friend auto operator|(internal::Located<RetractingCollection> input, const Transform& transform) {
    return internal::Apply(input, internal::FormFor<RetractingCollection>(transform));
  }

 private:
  friend struct internal::Access;

  explicit RetractingCollection(internal::CollectionRef ref) : ref_(std::move(ref)) {}

  internal::CollectionRef ref_;  // Of Change<T>.
};

template <typename K, typename V>
using RetractingTable = RetractingCollection<std::pair<K, V>>;

namespace internal {

template <typename T>
PCollection<Change<T>> ChangesOf(const RetractingCollection<T>& collection) {
  return Access::Make<PCollection<Change<T>>>(Access::RefOf(collection));
}

template <typename T>
RetractingCollection<T> NetOf(const PCollection<Change<T>>& changes) {
  return Access::Make<RetractingCollection<T>>(Access::RefOf(changes));
}

}  // namespace internal
}  // namespace joist
