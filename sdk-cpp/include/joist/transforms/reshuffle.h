#pragma once

#include <cstdint>
#include <utility>

#include "joist/internal/random.h"
#include "joist/pcollection.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// A grouping would replace an element's timestamp, so that travels in the value.
template <typename T>
using Stamped = std::pair<Timestamp, T>;

template <typename T>
struct AddRandomKey {
  std::pair<uint16_t, Stamped<T>> operator()(const T& element, const ElementInfo& info) const {
    return {static_cast<uint16_t>(RandomBits()), {info.timestamp, element}};
  }
};

template <typename T>
struct Ungroup {
  void Process(const std::pair<uint16_t, Iterable<Stamped<T>>>& group, Emitter<T>& emit) const {
    for (const auto& [time, element] : group.second) emit.At(time, element);
  }
};

}  // namespace internal

// The same elements, passed through the runner. What follows is not fused with what came before,
// so it can use all workers, and its retries do not compute the elements again.
class Reshuffle : public internal::BuiltIn {
 public:
  Reshuffle() : BuiltIn("Reshuffle") {}

  // The children are for a runner that has no reshuffle of its own.
  template <typename T>
  PCollection<T> Expand(const PCollection<T>& input) const {
    internal::Access::GraphOf(input).current().urn = internal::urn::kReshuffle;
    return input | Map(internal::AddRandomKey<T>()) | GroupByKey() | ParDo(internal::Ungroup<T>());
  }
};

}  // namespace joist
