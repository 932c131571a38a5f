#pragma once

#include "joist/pcollection.h"
#include "joist/transforms/count.h"
#include "joist/transforms/keys.h"

namespace joist {

// Each element once. Elements are equal if their encodings are.
class Distinct : public internal::BuiltIn {
 public:
  Distinct() : BuiltIn("Distinct") {}

  template <typename T>
  PCollection<T> Expand(const PCollection<T>& input) const {
    return input | Count() | Keys();
  }
};

}  // namespace joist
