#include "joist/transforms/generate_sequence.h"

#include <algorithm>
#include <limits>

#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"
#include "transforms/ticks.h"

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

struct NumberOfTick {
  int64_t operator()(int64_t tick) const { return first + tick; }

  int64_t first = 0;
};

}  // namespace

GenerateSequence GenerateSequence::WithRate(int64_t count, Duration period) const {
  GenerateSequence copy = *this;
  copy.rate_ = {count, period};
  return copy;
}

PCollection<int64_t> GenerateSequence::Expand(const PBegin& begin) const {
  internal::Graph& graph = internal::Access::GraphOf(begin);
  const int64_t end =
      end_.value_or(std::numeric_limits<int64_t>::max() + std::min<int64_t>(begin_, 0));
  int64_t count = 0;
  if (__builtin_sub_overflow(end, begin_, &count) || count < 0) {
    graph.Refuse(internal::Format(
        "[{}, {}) must not end before it begins, nor hold 2^63 numbers or more", begin_, end));
  }
  if (!rate_) {
    if (!end_) graph.Refuse("a sequence without an end needs a rate: add .WithRate()");
    return begin | Impulse() | Named("Numbers", ParDo(EmitNumbers{{begin_, end}}));
  }
  if (rate_->count < 1 || rate_->period <= Duration(0)) {
    graph.Refuse("WithRate needs a positive count and period");
  }
  const internal::TickSchedule schedule{
      .per_period = rate_->count, .period = rate_->period, .count = count};
  return internal::Ticks(begin, schedule) | Named("Numbers", Map(NumberOfTick{begin_}));
}

}  // namespace joist
