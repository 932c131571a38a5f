// What the steps of a combiner share. A CombineFn has these const methods:
//
//   Accumulator CreateAccumulator();
//   void AddInput(Accumulator& accumulator, const Input& input);
//   void MergeAccumulators(Accumulator& accumulator, const Accumulator& other);
//   Output ExtractOutput(const Accumulator& accumulator);
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "joist/harness/signature.h"
#include "joist/model/coder.h"

namespace joist::internal {

template <typename Fn>
using AccumulatorOf = std::decay_t<decltype(std::declval<const Fn&>().CreateAccumulator())>;

template <typename Fn>
using CombinedOf =
    Owned<decltype(std::declval<const Fn&>().ExtractOutput(std::declval<AccumulatorOf<Fn>&>()))>;

// Follows roughly how much memory some accumulators own.
class OwnedBytes {
 public:
  // Calls change(), which works on `accumulator`.
  template <typename Accumulator, typename Change>
  [[gnu::always_inline]] void Track(const Accumulator& accumulator, bool is_new, Change&& change) {
    if (!is_new) Remove(accumulator);
    change();
    if constexpr (!std::is_trivially_destructible_v<Accumulator>) {
      bytes_ += Codec<Accumulator>::HeapBytes(accumulator);
    }
  }

  template <typename Accumulator>
  void Remove([[maybe_unused]] const Accumulator& accumulator) {
    if constexpr (!std::is_trivially_destructible_v<Accumulator>) {
      bytes_ -= std::min(bytes_, Codec<Accumulator>::HeapBytes(accumulator));
    }
  }

  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

}  // namespace joist::internal
