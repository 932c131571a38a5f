// Combiners for CombinePerKey, CombineGlobally and CombineValues. Where one takes `less`, that is a
// function which orders two elements, and which can travel as any other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/internal/random.h"
#include "joist/transforms/combine.h"

namespace joist {
namespace internal {

// A combiner of any type: it becomes a Combiner<T, Settings> when its input is known.
template <template <typename, typename> class Combiner, typename Settings>
struct GenericCombiner {
  template <typename T>
  Combiner<T, Settings> For() const {
    return {settings};
  }

  Settings settings;
};

template <typename T>
struct SumCombiner {
  T CreateAccumulator() const { return T(); }
  void AddInput(T& sum, const T& input) const {
    if constexpr (std::is_integral_v<T>) {
      if (__builtin_add_overflow(sum, input, &sum)) [[unlikely]] {
        throw std::overflow_error("a sum does not fit the type of its values: use a wider one");
      }
    } else {
      sum += input;
    }
  }
  void MergeAccumulators(T& sum, const T& other) const { AddInput(sum, other); }
  T ExtractOutput(const T& sum) const { return sum; }
};

template <typename T>
struct MeanCombiner {
  struct Total {
    double sum = 0;
    int64_t count = 0;
  };

  Total CreateAccumulator() const { return {}; }
  void AddInput(Total& total, const T& input) const {
    MergeAccumulators(total, {static_cast<double>(input), 1});
  }
  void MergeAccumulators(Total& total, const Total& other) const {
    total.sum += other.sum;
    total.count += other.count;
  }
  double ExtractOutput(const Total& total) const {
    if (total.count == 0) return std::numeric_limits<double>::quiet_NaN();
    return total.sum / static_cast<double>(total.count);
  }
};

template <bool kPicksGreater, typename Less>
struct PickOne {
  template <typename T>
  T operator()(T held, const T& input) const {
    if (kPicksGreater ? less(held, input) : less(input, held)) return input;
    return held;
  }

  Less less;
};

template <typename Less>
struct TopSettings {
  size_t count = 0;
  Less less;
};

// Keeps a heap, with the least of the chosen elements in front.
template <typename T, typename Settings>
struct TopCombiner {
  std::vector<T> CreateAccumulator() const { return {}; }
  void AddInput(std::vector<T>& heap, const T& input) const {
    if (heap.size() < settings.count) {
      heap.push_back(input);
    } else if (!heap.empty() && settings.less(heap.front(), input)) {
      std::pop_heap(heap.begin(), heap.end(), Greater());
      heap.back() = input;
    } else {
      return;
    }
    std::push_heap(heap.begin(), heap.end(), Greater());
  }
  void MergeAccumulators(std::vector<T>& heap, const std::vector<T>& other) const {
    for (const T& element : other) AddInput(heap, element);
  }
  std::vector<T> ExtractOutput(std::vector<T> heap) const {
    std::sort_heap(heap.begin(), heap.end(), Greater());
    return heap;
  }

  auto Greater() const {
    return [this](const T& a, const T& b) { return settings.less(b, a); };
  }

  Settings settings;
};

// Each element draws a lot and the highest win, so it does not matter how the input was divided.
template <typename T, typename Size>
struct SampleCombiner {
  using Entry = std::pair<uint64_t, T>;
  struct ByLot {
    bool operator()(const Entry& a, const Entry& b) const { return a.first < b.first; }
  };

  std::vector<Entry> CreateAccumulator() const { return {}; }
  void AddInput(std::vector<Entry>& winners, const T& input) const {
    Highest().AddInput(winners, {RandomBits(), input});
  }
  void MergeAccumulators(std::vector<Entry>& winners, const std::vector<Entry>& other) const {
    Highest().MergeAccumulators(winners, other);
  }
  std::vector<T> ExtractOutput(const std::vector<Entry>& winners) const {
    std::vector<T> sample;
    sample.reserve(winners.size());
    for (const Entry& winner : winners) sample.push_back(winner.second);
    return sample;
  }

  TopCombiner<Entry, TopSettings<ByLot>> Highest() const { return {{count, ByLot()}}; }

  Size count = 0;
};

}  // namespace internal

// The sum, in the type of the values, or zero. An integer sum that overflows fails the job.
struct Sum {
  template <typename T>
  internal::SumCombiner<T> For() const {
    return {};
  }
};

// The arithmetic mean as a double, or NaN.
struct Mean {
  template <typename T>
  internal::MeanCombiner<T> For() const {
    return {};
  }
};

// The least value. There is none for no values.
template <typename Less = std::less<>>
auto Min(Less less = {}) {
  return internal::PickOne<false, Less>{std::move(less)};
}

// The greatest value. There is none for no values.
template <typename Less = std::less<>>
auto Max(Less less = {}) {
  return internal::PickOne<true, Less>{std::move(less)};
}

// A std::vector of the `count` greatest values, the greatest first. For the least, pass
// std::greater<>().
template <typename Less = std::less<>>
auto Top(size_t count, Less less = {}) {
  using Settings = internal::TopSettings<Less>;
  return internal::GenericCombiner<internal::TopCombiner, Settings>{{count, std::move(less)}};
}

// A std::vector of `count` values, or of all if there are fewer. Every choice is equally likely.
inline auto Sample(size_t count) {
  return internal::GenericCombiner<internal::SampleCombiner, size_t>{count};
}

}  // namespace joist
