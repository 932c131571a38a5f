#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "joist/pcollection.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/combine_globally.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// A value that says only that its key occurred.
struct Occurrence {};

template <typename T>
struct CountCombiner {
  int64_t CreateAccumulator() const { return 0; }
  void AddInput(int64_t& count, const T& /*input*/) const { ++count; }
  void MergeAccumulators(int64_t& count, int64_t other) const { count += other; }
  int64_t ExtractOutput(int64_t count) const { return count; }
};

template <typename T>
struct AsKey {
  using Key = std::conditional_t<std::is_same_v<T, std::string>, std::string_view, T>;

  std::pair<Key, Occurrence> operator()(const Key& element) const { return {element, {}}; }
};

}  // namespace internal

// How often each element occurs: from PCollection<T> to PTable<T, int64_t>.
class Count : public internal::BuiltIn {
 public:
  Count() : BuiltIn("Count") {}

  template <typename T>
  PTable<T, int64_t> Expand(const PCollection<T>& input) const;
};

template <typename T>
PTable<T, int64_t> Count::Expand(const PCollection<T>& input) const {
  return input | Named("AsKeys", Map(internal::AsKey<T>())) |
         CombinePerKey(internal::CountCombiner<internal::Occurrence>());
}

// A combine takes seconds to compile, so the library has the commonest one ready.
extern template PTable<std::string, int64_t> Count::Expand(const PCollection<std::string>&) const;

// How many values each key has: from PTable<K, V> to PTable<K, int64_t>.
class CountPerKey : public internal::BuiltIn {
 public:
  CountPerKey() : BuiltIn("CountPerKey") {}

  template <typename K, typename V>
  PTable<K, int64_t> Expand(const PTable<K, V>& input) const {
    return CombinePerKey(internal::CountCombiner<V>()).Expand(input);
  }
};

// How many elements there are, as one element.
class CountGlobally : public internal::BuiltIn {
 public:
  CountGlobally() : BuiltIn("CountGlobally") {}

  template <typename T>
  PCollection<int64_t> Expand(const PCollection<T>& input) const {
    return CombineGlobally(internal::CountCombiner<T>()).Expand(input);
  }
};

}  // namespace joist
