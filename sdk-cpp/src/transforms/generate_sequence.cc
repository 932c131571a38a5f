#include "joist/transforms/generate_sequence.h"

#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace {

// For runners that do not split running work.
constexpr int64_t kInitialParts = 16;

struct EmitNumbers {
  OffsetRange InitialRestriction(const Bytes& /*impulse*/) const { return numbers; }

  std::vector<OffsetRange> Split(const Bytes& /*impulse*/, const OffsetRange& range) const {
    return range.SplitEvery((range.end - range.begin) / kInitialParts + 1);
  }

  void Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
               Emitter<int64_t>& emit) const {
    for (int64_t number = tracker.restriction().begin; tracker.TryClaim(number); ++number) {
      emit(number);
    }
  }

  OffsetRange numbers;
};

}  // namespace

PCollection<int64_t> GenerateSequence::Expand(const PBegin& begin) const {
  int64_t count = 0;
  if (__builtin_sub_overflow(end_, begin_, &count) || count < 0) {
    internal::Access::GraphOf(begin).Refuse(internal::Format(
        "[{}, {}) must not end before it begins, nor hold 2^63 numbers or more", begin_, end_));
  }
  return begin | Impulse() | Named("Numbers", ParDo(EmitNumbers{{begin_, end_}}));
}

}  // namespace joist
