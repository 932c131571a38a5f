#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "joist/pcollection.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/create.h"
#include "joist/transforms/keys.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

template <typename T>
struct AddSameKey {
  std::pair<int, T> operator()(const T& element) const { return {0, element}; }
};

template <typename Combiner>
struct ResultOrDefault {
  using Result = CombinedOf<Combiner>;

  Result operator()(const Bytes& /*impulse*/, const Iterable<Result>& results) const {
    if (!results.empty()) return *results.begin();
    auto nothing = combiner.CreateAccumulator();
    try {
      return Result(combiner.ExtractOutput(nothing));
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string(error.what()) +
                               ". The input is empty: add WithoutDefault() to allow that");
    }
  }

  Combiner combiner;
};

}  // namespace internal

// Combines all the elements into one. For no elements, that is what the combiner extracts from a
// new accumulator.
template <typename Fn, typename PerKey = CombinePerKey<Fn>>
class CombineGlobally : public internal::BuiltIn {
 public:
  explicit CombineGlobally(const Fn& fn) : CombineGlobally(fn, PerKey(fn), true) {}

  // Gives an empty collection for no elements.
  CombineGlobally WithoutDefault() const { return {fn_, per_key_, false}; }

  // As for CombinePerKey.
  auto WithFanout(int ways) const {
    using FannedOut = internal::FannedOutCombine<Fn>;
    return CombineGlobally<Fn, FannedOut>(fn_, FannedOut(fn_, ways), has_default_);
  }

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    auto results = input | Map(internal::AddSameKey<T>()) | per_key_ | Values();
    if (!has_default_) return results;
    internal::Graph& graph = internal::Access::GraphOf(input);
    const internal::CollectionRef& source = internal::Access::RefOf(input);
    if (!graph.WindowingOf(source).is_global() || !graph.IsBounded(source)) {
      graph.Refuse(
          "only a bounded collection in the global window has a default: add .WithoutDefault()");
    }

    using Combiner = decltype(internal::CombinerFor<T>(fn_));
    const internal::ResultOrDefault<Combiner> choose{internal::CombinerFor<T>(fn_)};
    return input.pipeline() | Impulse() | Map(choose, AsIterable(results));
  }

 private:
  friend class internal::Retracting<CombineGlobally>;
  template <typename, typename>
  friend class CombineGlobally;

  CombineGlobally(Fn fn, PerKey per_key, bool has_default)
      : BuiltIn("CombineGlobally"),
        fn_(std::move(fn)),
        per_key_(std::move(per_key)),
        has_default_(has_default) {}

  Fn fn_;
  PerKey per_key_;
  bool has_default_;
};

}  // namespace joist
