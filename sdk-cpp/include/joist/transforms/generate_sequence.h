#pragma once

#include <cstdint>

#include "joist/pcollection.h"

namespace joist {

// The integers from `begin` up to, but without, `end`. Workers share them out as they go.
class GenerateSequence : public internal::BuiltIn {
 public:
  GenerateSequence(int64_t begin, int64_t end)
      : BuiltIn("GenerateSequence"), begin_(begin), end_(end) {}

  PCollection<int64_t> Expand(const PBegin& begin) const;

 private:
  int64_t begin_;
  int64_t end_;
};

}  // namespace joist
