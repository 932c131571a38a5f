// Combiners that answer from a small summary of their input, within a stated error.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/internal/random.h"
#include "joist/transforms/combiners.h"

namespace joist {
namespace internal {

// HyperLogLog. It keeps the hashes themselves for as long as they take less room.
struct DistinctSketch {
  // Throws if no sketch of at most 1 MiB is that accurate.
  static DistinctSketch WithError(double error);

  void Add(std::string_view encoded);
  void Merge(const DistinctSketch& other);
  int64_t Estimate() const;

  int index_bits = 0;
  std::vector<uint64_t> hashes;  // Sorted.
  Bytes registers;               // Empty until they replace the hashes.
};

template <typename T, typename Error>
struct DistinctCombiner {
  static_assert(Codec<T>::kDeterministic,
                "Equal values of this type can have different bytes, so they cannot be counted.");

  DistinctSketch CreateAccumulator() const { return DistinctSketch::WithError(error); }
  void AddInput(DistinctSketch& sketch, const T& input) const {
    thread_local ByteWriter encoded;
    encoded.Clear();
    joist::Encode(input, encoded);
    sketch.Add(encoded.view());
  }
  void MergeAccumulators(DistinctSketch& sketch, const DistinctSketch& other) const {
    sketch.Merge(other);
  }
  int64_t ExtractOutput(const DistinctSketch& sketch) const { return sketch.Estimate(); }

  Error error = 0;
};

template <typename Less>
struct QuantileSettings {
  size_t count = 0;
  double error = 0;
  Less less;
};

// How many values one level of a sketch holds. Throws for settings that are out of range.
size_t QuantileLevelSize(size_t count, double error);

// A value at level h stands for 2^h inputs. A full level is sorted, and a coin decides whether
// its odd or its even positions move up. The errors of these steps are independent, with mean 0.
template <typename T, typename Settings>
struct QuantileCombiner {
  struct Sketch {
    size_t level_size = 0;
    std::vector<std::vector<T>> levels;
    std::vector<T> extremes;  // The least and the greatest input, if there was any.
  };

  Sketch CreateAccumulator() const {
    return {QuantileLevelSize(settings.count, settings.error), {}, {}};
  }

  void AddInput(Sketch& sketch, const T& input) const {
    WidenExtremes(sketch, input);
    Insert(sketch, 0, input);
  }

  void MergeAccumulators(Sketch& sketch, const Sketch& other) const {
    for (const T& extreme : other.extremes) WidenExtremes(sketch, extreme);
    for (size_t level = 0; level < other.levels.size(); ++level) {
      for (const T& value : other.levels[level]) Insert(sketch, level, value);
    }
  }

  std::vector<T> ExtractOutput(const Sketch& sketch) const {
    if (sketch.extremes.empty()) return {};
    const std::vector<Ranked> ranked = Rank(sketch);
    const uint64_t last = ranked.back().end - 1;
    const uint64_t steps = settings.count - 1;

    std::vector<T> quantiles{sketch.extremes.front()};
    auto next = ranked.begin();
    for (uint64_t i = 1; i < steps; ++i) {
      const uint64_t rank = last / steps * i + last % steps * i / steps;
      while (next->end <= rank) ++next;
      quantiles.push_back(*next->value);
    }
    quantiles.push_back(sketch.extremes.back());
    return quantiles;
  }

  Settings settings;

 private:
  struct Ranked {
    const T* value;
    uint64_t end;  // The number of inputs that this value and those before it stand for.
  };

  void WidenExtremes(Sketch& sketch, const T& value) const {
    if (sketch.extremes.empty()) sketch.extremes.assign(2, value);
    if (settings.less(value, sketch.extremes.front())) sketch.extremes.front() = value;
    if (settings.less(sketch.extremes.back(), value)) sketch.extremes.back() = value;
  }

  void Insert(Sketch& sketch, size_t level, T value) const {
    if (sketch.levels.size() <= level) sketch.levels.resize(level + 1);
    sketch.levels[level].push_back(std::move(value));
    if (sketch.levels[level].size() < sketch.level_size) return;

    std::vector<T> full = std::exchange(sketch.levels[level], {});
    std::sort(full.begin(), full.end(), std::cref(settings.less));
    for (size_t i = RandomBits() & 1; i < full.size(); i += 2) {
      Insert(sketch, level + 1, std::move(full[i]));
    }
  }

  std::vector<Ranked> Rank(const Sketch& sketch) const {
    std::vector<Ranked> ranked;
    for (size_t level = 0; level < sketch.levels.size(); ++level) {
      for (const T& value : sketch.levels[level]) ranked.push_back({&value, uint64_t{1} << level});
    }
    std::sort(ranked.begin(), ranked.end(), [this](const Ranked& a, const Ranked& b) {
      return settings.less(*a.value, *b.value);
    });
    for (size_t i = 1; i < ranked.size(); ++i) ranked[i].end += ranked[i - 1].end;
    return ranked;
  }
};

}  // namespace internal

// The number of distinct values, as an int64_t. Its relative standard error is at most `error`,
// which is from 0.002 to 0.25. The default takes 16 KiB, and is exact up to 2,048.
inline auto ApproximateDistinct(double error = 0.01) {
  return internal::GenericCombiner<internal::DistinctCombiner, double>{error};
}

// A std::vector of `count` values at even steps through the sorted input, from its least to its
// greatest, so 5 gives the quartiles. It is empty for no values, and exact for fewer than
// 10 / `error`. Of n values, each result is within `error` * n places of the true one, except with
// a chance below one in a million.
template <typename Less = std::less<>>
auto ApproximateQuantiles(size_t count, double error = 0.01, Less less = {}) {
  using Settings = internal::QuantileSettings<Less>;
  return internal::GenericCombiner<internal::QuantileCombiner, Settings>{
      {count, error, std::move(less)}};
}

}  // namespace joist
