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

template <typename K, typename V, typename Combiner>
void DescribeCombine(TransformNode& node, const char* urn, const Combiner& combiner) {
  node.urn = urn;
  node.function = Registered<CombineFunction<K, V, Combiner>>::Payload(combiner);
  node.accumulator_coder = Codec<AccumulatorOf<Combiner>>::Spec();
}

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
    internal::DescribeCombine<K, V>(graph.current(), internal::urn::kCombineGroupedValues,
                                    combiner);
    graph.AddInput(internal::Access::RefOf(input));
    return internal::AddOutput<std::pair<K, Out>>(graph);
  }

 private:
  Fn fn_;
};

// Combines the values of each key of a PTable<K, V>.
template <typename Fn>
class CombinePerKey : public internal::BuiltIn {
 public:
  explicit CombinePerKey(Fn fn) : BuiltIn("CombinePerKey"), fn_(std::move(fn)) {}

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    internal::CheckIsKeyed<T>();
    using K = typename T::first_type;
    using V = typename T::second_type;

    const auto combiner = internal::CombinerFor<V>(fn_);
    internal::DescribeCombine<K, V>(internal::Access::GraphOf(input).current(),
                                    internal::urn::kCombinePerKey, combiner);
    return input | GroupByKey() | CombineValues(combiner);
  }

 private:
  Fn fn_;
};

}  // namespace joist
