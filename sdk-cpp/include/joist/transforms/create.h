// Sources that need no input.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist {

// One empty element, from which every source starts.
class Impulse : public internal::BuiltIn {
 public:
  Impulse() : BuiltIn("Impulse") {}

  PCollection<Bytes> Expand(const PBegin& begin) const;
};

// The given values. They travel inside the pipeline, so they should be few.
template <typename T>
class Create : public internal::BuiltIn {
 public:
  explicit Create(std::vector<T> values) : BuiltIn("Create"), values_(std::move(values)) {}
  Create(std::initializer_list<T> values) : Create(std::vector<T>(values)) {}

  PCollection<T> Expand(const PBegin& begin) const {
    return begin | Impulse() | Named("Values", ParDo(EmitValues{values_}));
  }

 private:
  // Splittable, so that idle workers can take over values that lead to slow work.
  struct EmitValues {
    OffsetRange InitialRestriction(const Bytes& /*impulse*/) const {
      return {0, static_cast<int64_t>(values.size())};
    }

    void Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                 Emitter<T>& emit) const {
      for (int64_t i = tracker.restriction().begin; tracker.TryClaim(i); ++i) {
        emit(values[static_cast<size_t>(i)]);
      }
    }

    std::vector<T> values;
  };

  std::vector<T> values_;
};

Create(std::initializer_list<const char*>) -> Create<std::string>;

}  // namespace joist
