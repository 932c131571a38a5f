#pragma once

#include <cstdint>
#include <optional>

#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist {

// The integers from `begin` up to, but without, `end`. Workers share them out as they go.
class GenerateSequence : public internal::BuiltIn {
 public:
  GenerateSequence(int64_t begin, int64_t end)
      : BuiltIn("GenerateSequence"), begin_(begin), end_(end) {}

  // Never ends, so it needs a rate.
  explicit GenerateSequence(int64_t begin) : BuiltIn("GenerateSequence"), begin_(begin) {}

  // Makes it unbounded: `count` numbers are due in each `period`, evenly, from the start of the
  // job. Each has the time at which it was due.
  GenerateSequence WithRate(int64_t count, Duration period) const;

  PCollection<int64_t> Expand(const PBegin& begin) const;

 private:
  struct Rate {
    int64_t count = 0;
    Duration period{0};
  };

  int64_t begin_;
  std::optional<int64_t> end_;
  std::optional<Rate> rate_;
};

}  // namespace joist
