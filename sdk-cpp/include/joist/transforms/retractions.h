// Into and out of a RetractingCollection, and the transforms that apply to one:
//
//   Map, Filter, FlatMap, WithKeys, Keys, Values, WindowInto, Flatten
//   GroupByKey, CombinePerKey, CombineValues, CombineGlobally, Count, CountPerKey, Distinct, joins
//
// A retraction passes through the same functions as its value did, so each function and combiner
// must give the same output each time for the same input.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/internal/on_changes.h"
#include "joist/model/retractions.h"
#include "joist/retracting_collection.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/combine_globally.h"
#include "joist/transforms/count.h"
#include "joist/transforms/distinct.h"
#include "joist/transforms/flatten.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/join.h"
#include "joist/transforms/keys.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/window_into.h"

namespace joist {

// From PCollection<T> to RetractingCollection<T>. Every later grouping accumulates and retracts.
// Only Joist's own engines can run such a grouping.
class WithRetractions : public internal::BuiltIn {
 public:
  WithRetractions() : BuiltIn("WithRetractions") {}

  template <typename T>
  RetractingCollection<T> Expand(const PCollection<T>& input) const {
    return internal::NetOf(Map(AsAddition<T>()).Expand(input));
  }

 private:
  template <typename T>
  struct AsAddition {
    Change<T> operator()(const T& element) const { return {element}; }
  };
};

// From RetractingCollection<T> to PCollection<Change<T>>. A retraction has the timestamp, window
// and pane of what it takes back. After a shuffle, changes may come in any order.
class ToChanges : public internal::BuiltIn {
 public:
  ToChanges() : BuiltIn("ToChanges") {}

  template <typename T>
  PCollection<Change<T>> Expand(const RetractingCollection<T>& input) const {
    return internal::ChangesOf(input);
  }
};

// `a | Flatten(b, c)`, where all three retract.
template <typename T>
class Flatten<RetractingCollection<T>> : public internal::BuiltIn {
 public:
  template <typename... More>
  explicit Flatten(const RetractingCollection<T>& input, const More&... more)
      : BuiltIn("Flatten"), changes_(internal::ChangesOf(input), internal::ChangesOf(more)...) {}

  RetractingCollection<T> Expand(const RetractingCollection<T>& first) const {
    return internal::NetOf(changes_.Expand(internal::ChangesOf(first)));
  }

 private:
  Flatten<Change<T>> changes_;
};

template <typename T, typename... More>
Flatten(const RetractingCollection<T>&, const More&...) -> Flatten<RetractingCollection<T>>;

namespace internal {

// The base of each Retracting<Transform>, which goes by the name of its original.
template <typename Transform>
class FormOf : public BuiltIn {
 public:
  explicit FormOf(const Transform& original) : BuiltIn(original.Name()), original_(original) {}

 protected:
  Transform original_;
};

// Does the work of the current transform by `transform`, with no name of its own.
template <typename T, typename Transform>
auto ExpandAs(const RetractingCollection<T>& input, const Transform& transform) {
  return Retracting<Transform>(transform).Expand(input);
}

template <Shape kShape, typename Fn>
  requires(kShape != Shape::kProcess)
class Retracting<ParDoTransform<kShape, false, Fn>>
    : public FormOf<ParDoTransform<kShape, false, Fn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename T>
  auto Expand(const RetractingCollection<T>& input) const {
    constexpr bool kEmits =
        kShape == Shape::kFlatMap && std::is_void_v<typename SignatureFor<T, Fn>::Result>;
    using Function = OnChanges<kEmits ? Shape::kProcess : kShape, T, Fn>;
    return NetOf(ParDo(Function{this->original_.fn_, {}}).Expand(ChangesOf(input)));
  }
};

template <typename WindowFn>
class Retracting<WindowInto<WindowFn>> : public FormOf<WindowInto<WindowFn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename T>
  RetractingCollection<T> Expand(const RetractingCollection<T>& input) const {
    static_assert(
        requires(const WindowFn& fn) { fn.Assign(Timestamp()); },
        "The windows of changes must follow from their timestamps alone. Apply this "
        "WindowInto before WithRetractions().");
    return NetOf(this->original_.Expand(ChangesOf(input)));
  }
};

template <typename Fn>
class Retracting<WithKeys<Fn>> : public FormOf<WithKeys<Fn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename T>
  auto Expand(const RetractingCollection<T>& input) const {
    return ExpandAs(input, Map(AddKey<T, Fn>{this->original_.fn_}));
  }
};

template <>
class Retracting<Keys> : public FormOf<Keys> {
 public:
  using FormOf::FormOf;

  template <typename K, typename V>
  RetractingCollection<K> Expand(const RetractingTable<K, V>& input) const {
    return ExpandAs(input, FlatMap(EmitKey<K, V>()));
  }
};

template <>
class Retracting<Values> : public FormOf<Values> {
 public:
  using FormOf::FormOf;

  template <typename K, typename V>
  RetractingCollection<V> Expand(const RetractingTable<K, V>& input) const {
    return ExpandAs(input, FlatMap(EmitValue<K, V>()));
  }
};

template <>
class Retracting<GroupByKey> : public FormOf<GroupByKey> {
 public:
  using FormOf::FormOf;

  template <typename T>
  auto Expand(const RetractingCollection<T>& input) const {
    CheckIsKeyed<T>();
    using K = typename T::first_type;
    using V = typename T::second_type;
    static_assert(Codec<V>::kDeterministic,
                  "A retraction finds its value by its bytes, and equal values of this type can "
                  "have different ones: use an ordered container, or a deterministic coder.");
    return NetOf(ChangesOf(input) | Named("MarkValues", Map(MarkValue<K, V>())) |
                 Named("Group", Primitive<K, V>()) | Named("MarkGroups", Map(MarkGroup<K, V>())));
  }

 private:
  template <typename K, typename V>
  struct MarkValue {
    std::pair<K, Change<V>> operator()(const Change<std::pair<K, V>>& change) const {
      return {change.value.first, {change.value.second, change.is_retraction}};
    }
  };

  template <typename K, typename V>
  struct Primitive {
    PTable<K, Iterable<Change<V>>> Expand(const PTable<K, Change<V>>& input) const {
      Graph& graph = Access::GraphOf(input);
      graph.current().urn = urn::kGroupChanges;
      graph.AddInput(Access::RefOf(input));
      return AddOutput<std::pair<K, Iterable<Change<V>>>>(graph);
    }
  };

  // A group is never empty, and all its values have the same mark.
  template <typename K, typename V>
  struct MarkGroup {
    auto operator()(const std::pair<K, Iterable<Change<V>>>& group) const {
      const auto unmark = [](const Change<V>& change) {
        return std::optional<V>(std::in_place, change.value);
      };
      return Change<std::pair<K, Iterable<V>>>{{group.first, SelectValues<V>(group.second, unmark)},
                                               group.second.begin()->is_retraction};
    }
  };
};

// A combiner may have no inverse, so each pane is combined from its values.
template <typename K, typename V, typename Combiner>
struct CombineGroup {
  std::pair<K, CombinedOf<Combiner>> operator()(const std::pair<K, Iterable<V>>& group) const {
    auto accumulator = combiner.CreateAccumulator();
    for (const V& value : group.second) combiner.AddInput(accumulator, value);
    return {group.first, CombinedOf<Combiner>(combiner.ExtractOutput(accumulator))};
  }

  Combiner combiner;
};

template <typename Fn>
class Retracting<CombineValues<Fn>> : public FormOf<CombineValues<Fn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename K, typename V>
  auto Expand(const RetractingTable<K, Iterable<V>>& input) const {
    const Fn& fn = this->original_.fn_;
    using Combiner = decltype(CombinerFor<V>(fn));
    return ExpandAs(input, Map(CombineGroup<K, V, Combiner>{CombinerFor<V>(fn)}));
  }
};

template <typename Fn>
class Retracting<CombinePerKey<Fn>> : public FormOf<CombinePerKey<Fn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename T>
  auto Expand(const RetractingCollection<T>& input) const {
    return input | GroupByKey() | CombineValues(this->original_.fn_);
  }
};

template <typename Fn>
class Retracting<CombineGlobally<Fn>> : public FormOf<CombineGlobally<Fn>> {
 public:
  using Retracting::FormOf::FormOf;

  template <typename T>
  auto Expand(const RetractingCollection<T>& input) const {
    if (this->original_.has_default_) {
      Access::GraphOf(input).Refuse("a retracting result has no default: add .WithoutDefault()");
    }
    return input | Map(AddSameKey<T>()) | this->original_.per_key_ | Values();
  }
};

template <>
class Retracting<CountPerKey> : public FormOf<CountPerKey> {
 public:
  using FormOf::FormOf;

  template <typename K, typename V>
  RetractingTable<K, int64_t> Expand(const RetractingTable<K, V>& input) const {
    return ExpandAs(input, CombinePerKey(CountCombiner<V>()));
  }
};

template <>
class Retracting<Count> : public FormOf<Count> {
 public:
  using FormOf::FormOf;

  template <typename T>
  RetractingTable<T, int64_t> Expand(const RetractingCollection<T>& input) const {
    return input | Named("AsKeys", Map(AsKey<T>())) | CountPerKey();
  }
};

template <>
class Retracting<Distinct> : public FormOf<Distinct> {
 public:
  using FormOf::FormOf;

  template <typename T>
  RetractingCollection<T> Expand(const RetractingCollection<T>& input) const {
    return input | Count() | Keys();
  }
};

// A match retracts the row that had std::nullopt for it.
template <JoinKind kKind, typename K, typename R>
class JoinTransform<kKind, RetractingTable<K, R>> : public BuiltIn {
 public:
  JoinTransform(std::string name, RetractingTable<K, R> right)
      : BuiltIn(std::move(name)), right_(std::move(right)) {}

  template <typename L>
  auto Expand(const RetractingTable<K, L>& left) const {
    const auto lefts = left | Map(Tag<0, K, L, Tagged<L, R>>());
    const auto rights = right_ | Map(Tag<1, K, R, Tagged<L, R>>());
    return lefts | Flatten(rights) | GroupByKey() | FlatMap(MatchValues<kKind, K, L, R>());
  }

 private:
  RetractingTable<K, R> right_;
};

}  // namespace internal
}  // namespace joist
