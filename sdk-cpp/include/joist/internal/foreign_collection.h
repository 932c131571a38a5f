// Collections that another SDK writes.
#pragma once

#include <utility>

#include "joist/model/row_coder.h"
#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist::internal {

template <typename T>
struct Unchanged {
  void Process(ViewOf<T> element, Emitter<T>& emit) const { emit(element); }
};

// Requires a coder that a harness can read as T. Unless it is T's own, a step converts the values,
// since runners group and flatten them as bytes.
template <typename T>
PCollection<T> Adopt(const CollectionRef& foreign) {
  auto collection = Access::Make<PCollection<T>>(foreign);
  if (foreign.graph->collections()[foreign.id].coder == Codec<T>::Spec()) return collection;
  return collection | Named("Convert", ParDo(Unchanged<T>()));
}

}  // namespace joist::internal
