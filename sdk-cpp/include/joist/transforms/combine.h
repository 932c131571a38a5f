// Transforms that reduce the values of each key to one.
//
// A combiner is a lambda that takes two values and returns one, or a plain struct with these
// const methods:
//
//   Accumulator CreateAccumulator();
//   void AddInput(Accumulator& accumulator, const Input& input);
//   void MergeAccumulators(Accumulator& accumulator, const Accumulator& other);
//   Output ExtractOutput(const Accumulator& accumulator);
//
// It must be associative and commutative, since part of it runs before the shuffle. One that works
// on many types has a method `template <typename T> auto For() const`, which returns such a struct.
#pragma once

#include <optional>
#include <stdexcept>
#include <utility>

#include "joist/harness/combine_operators.h"
#include "joist/harness/registry.h"
#include "joist/internal/random.h"
#include "joist/pcollection.h"
#include "joist/transforms/group_by_key.h"

namespace joist {
namespace internal {

template <typename T, typename Fn>
struct BinaryCombiner {
  std::optional<T> CreateAccumulator() const { return std::nullopt; }
  void AddInput(std::optional<T>& total, const T& input) const {
    total = total ? T(fn(std::move(*total), input)) : input;
  }
  void MergeAccumulators(std::optional<T>& total, const std::optional<T>& other) const {
    if (other) AddInput(total, *other);
  }
  T ExtractOutput(const std::optional<T>& total) const {
    if (!total) throw std::runtime_error("this combiner has no result for no values");
    return *total;
  }

  Fn fn;
};

// The four-method form of a combiner of T.
template <typename T, typename Fn>
auto CombinerFor(const Fn& fn) {
  CheckCanTravel<Fn>();
  if constexpr (requires { fn.template For<T>(); }) {
    return fn.template For<T>();
  } else if constexpr (requires { fn.CreateAccumulator(); }) {
    return fn;
  } else {
    static_assert(std::is_invocable_r_v<T, const Fn&, T, const T&>,
                  "A combiner is a function from two values to one, or a struct with the const "
                  "methods CreateAccumulator, AddInput, MergeAccumulators and ExtractOutput.");
    return BinaryCombiner<T, Fn>{fn};
  }
}

Precombining PrecombiningOf(const CollectionRef& input);
int ShardsOf(const CollectionRef& input);

template <typename K, typename V, typename Combiner>
void DescribeCombine(const CollectionRef& input, const char* urn, const Combiner& combiner) {
  TransformNode& node = input.graph->current();
  node.urn = urn;
  node.function = Registered<CombineFunction<K, V, Combiner>>::Payload(
      {combiner, PrecombiningOf(input), ShardsOf(input)});
  node.accumulator_coder = Codec<AccumulatorOf<Combiner>>::Spec();
}

template <typename Fn>
class FannedOutCombine;

}  // namespace internal

// Combines each group of a PTable<K, Iterable<V>>.
template <typename Fn>
class CombineValues : public internal::BuiltIn {
 public:
  explicit CombineValues(Fn fn) : BuiltIn("CombineValues"), fn_(std::move(fn)) {}

  template <typename K, typename V>
  auto Expand(const PTable<K, Iterable<V>>& input) const {
    const auto combiner = internal::CombinerFor<V>(fn_);
    using Out = internal::CombinedOf<std::remove_const_t<decltype(combiner)>>;

    internal::Graph& graph = internal::Access::GraphOf(input);
    internal::DescribeCombine<K, V>(internal::Access::RefOf(input),
                                    internal::urn::kCombineGroupedValues, combiner);
    graph.AddInput(internal::Access::RefOf(input));
    return internal::AddOutput<std::pair<K, Out>>(graph);
  }

 private:
  friend class internal::Retracting<CombineValues>;

  Fn fn_;
};

// Combines the values of each key of a PTable<K, V>.
template <typename Fn>
class CombinePerKey : public internal::BuiltIn {
 public:
  explicit CombinePerKey(Fn fn) : BuiltIn("CombinePerKey"), fn_(std::move(fn)) {}

  // For hot keys whose accumulators are costly to merge: first combines each key in `ways` parts,
  // which different workers can take. It costs a second shuffle.
  internal::FannedOutCombine<Fn> WithFanout(int ways) const { return {fn_, ways}; }

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    internal::CheckIsKeyed<T>();
    using K = typename T::first_type;
    using V = typename T::second_type;

    const auto combiner = internal::CombinerFor<V>(fn_);
    internal::DescribeCombine<K, V>(internal::Access::RefOf(input), internal::urn::kCombinePerKey,
                                    combiner);
    return input | GroupByKey() | CombineValues(combiner);
  }

 private:
  friend class internal::Retracting<CombinePerKey>;

  Fn fn_;
};

namespace internal {

// A bundle goes to one part, so that it is still reduced to one accumulator for each key.
template <typename K, typename V>
struct AddPartToKey {
  void StartBundle() { part = static_cast<int>(RandomBits() % static_cast<uint64_t>(ways)); }
  std::pair<std::pair<K, int>, V> operator()(const std::pair<K, V>& entry) const {
    return {{entry.first, part}, entry.second};
  }

  int ways = 1;
  int part = 0;
};

template <typename K, typename V>
struct DropPartFromKey {
  std::pair<K, V> operator()(const std::pair<std::pair<K, int>, V>& entry) const {
    return {entry.first.first, entry.second};
  }
};

// Half of a combiner: from values to an accumulator, or from accumulators to the result.
template <typename V, typename Combiner, bool kIsFirst>
struct HalfCombiner {
  using Accumulator = AccumulatorOf<Combiner>;

  Accumulator CreateAccumulator() const { return whole.CreateAccumulator(); }
  void AddInput(Accumulator& total, const std::conditional_t<kIsFirst, V, Accumulator>& in) const {
    if constexpr (kIsFirst) {
      whole.AddInput(total, in);
    } else {
      whole.MergeAccumulators(total, in);
    }
  }
  void MergeAccumulators(Accumulator& total, const Accumulator& other) const {
    whole.MergeAccumulators(total, other);
  }
  auto ExtractOutput(const Accumulator& total) const {
    if constexpr (kIsFirst) {
      return total;
    } else {
      return whole.ExtractOutput(total);
    }
  }

  Combiner whole;
};

template <typename Fn>
class FannedOutCombine : public BuiltIn {
 public:
  FannedOutCombine(Fn fn, int ways) : BuiltIn("CombinePerKey"), fn_(std::move(fn)), ways_(ways) {}

  template <typename K, typename V>
  auto Expand(const PTable<K, V>& input) const {
    Graph& graph = Access::GraphOf(input);
    if (ways_ < 1) graph.Refuse("the fanout must be at least 1");
    const Windowing& rules = graph.WindowingOf(Access::RefOf(input)).rules;
    if (rules.merging != Windowing::Merging::kNone ||
        rules.accumulation != Windowing::Accumulation::kDiscarding) {
      graph.Refuse("a fanout would miscount merging windows and accumulating panes: leave it out");
    }
    using Combiner = decltype(CombinerFor<V>(fn_));
    const Combiner whole = CombinerFor<V>(fn_);
    return input | Map(AddPartToKey<K, V>{ways_}) |
           Named("Parts", CombinePerKey(HalfCombiner<V, Combiner, true>{whole})) |
           Map(DropPartFromKey<K, AccumulatorOf<Combiner>>()) |
           Named("Whole", CombinePerKey(HalfCombiner<V, Combiner, false>{whole}));
  }

 private:
  Fn fn_;
  int ways_;
};

}  // namespace internal
}  // namespace joist
