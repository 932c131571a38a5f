#pragma once

#include <utility>
#include <vector>

#include "joist/pcollection.h"

namespace joist {

// All the elements of several collections: `a | Flatten(b, c)`, or `pipeline | Flatten(list)`.
template <typename T>
class Flatten : public internal::BuiltIn {
 public:
  explicit Flatten(std::vector<PCollection<T>> inputs)
      : BuiltIn("Flatten"), inputs_(std::move(inputs)) {}

  template <typename... More>
  explicit Flatten(const PCollection<T>& input, const More&... more)
      : Flatten(std::vector<PCollection<T>>{input, more...}) {}

  PCollection<T> Expand(const PCollection<T>& first) const {
    internal::Access::GraphOf(first).AddInput(internal::Access::RefOf(first));
    return Expand(first.pipeline());
  }

  PCollection<T> Expand(const PBegin& begin) const {
    internal::Graph& graph = internal::Access::GraphOf(begin);
    graph.current().urn = internal::urn::kFlatten;
    for (const PCollection<T>& input : inputs_) graph.AddInput(internal::Access::RefOf(input));
    return internal::AddOutput<T>(graph);
  }

 private:
  std::vector<PCollection<T>> inputs_;
};

}  // namespace joist
