// Steps in which the runner has work of its own: windows, groupings, flattens and side inputs.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/transforms/window_into.h"
#include "steps/step.h"

namespace joist::internal::conformance {

// Sizes are in milliseconds.
WindowInto<GlobalWindows> Global();
WindowInto<FixedWindows> Fixed(int size, int offset = 0);
WindowInto<SlidingWindows> Sliding(int size, int period, int offset = 0);
WindowInto<Sessions> Session(int gap);

Step In(const WindowInto<GlobalWindows>& windows);
Step In(const WindowInto<FixedWindows>& windows);
Step In(const WindowInto<SlidingWindows>& windows);
Step In(const WindowInto<Sessions>& windows);

// GroupByKey. Each group becomes a row whose value is the List() of its values.
Step Group();

// CombinePerKey, with the sum of the values.
Step Total();

// The combiner behind Total().
struct AddNumbers {
  static int64_t CreateAccumulator() { return 0; }
  static void AddInput(int64_t& sum, const std::string& value) { sum += std::stoll(value); }
  static void MergeAccumulators(int64_t& sum, const int64_t& other) { sum += other; }
  static std::string ExtractOutput(const int64_t& sum) { return std::to_string(sum); }
};

Step Shuffle();

// Applies each branch to the input, and flattens what they give.
Step Union(const std::vector<Step>& branches);

// How a row reads a side input.
enum class View : uint8_t {
  kAll,     // An iterable, for all of its values.
  kLookUp,  // A multimap, for the values of the row's key.
  kKeys,    // A multimap, for its keys.
};

// Applies both branches to the input. Each row of `main` gets " sees " and a List() appended.
Step Reading(View view, const Step& main, const Step& side);

// Has the scene's witness record all of its rows at once. They pass through a grouping first, so
// only those of committed attempts arrive.
void RecordRows(const Scene& scene);

}  // namespace joist::internal::conformance
