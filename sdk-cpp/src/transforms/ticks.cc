#include "transforms/ticks.h"

#include <algorithm>

#include <absl/numeric/int128.h>

#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist::internal {
namespace {

// These keep bundles from being very large while it catches up, and very many at a high rate.
constexpr int64_t kMostTicksAtOnce = int64_t{1} << 18;
constexpr Duration kLeastPause(10);

class TickTracker;

// The ticks that are left. The start is fixed once, so that a retry gives the same timestamps.
struct TickRange {
  using Tracker = TickTracker;

  Timestamp start;
  OffsetRange ticks;
};

// Can be checkpointed but not shared out, since the later half would only wait.
class TickTracker {
 public:
  explicit TickTracker(const TickRange& range) : start_(range.start), ticks_(range.ticks) {}

  bool TryClaim(int64_t tick) { return ticks_.TryClaim(tick); }

  std::optional<TickRange> TrySplit(double fraction) {
    const std::optional<OffsetRange> rest = fraction > 0 ? std::nullopt : ticks_.TrySplit(0);
    if (!rest) return std::nullopt;
    return TickRange{start_, *rest};
  }

  void CheckDone() const { ticks_.CheckDone(); }
  TickRange restriction() const { return {start_, ticks_.restriction()}; }
  double completed() const { return ticks_.completed(); }
  double remaining() const { return ticks_.remaining(); }

 private:
  Timestamp start_;
  OffsetRangeTracker ticks_;
};

struct EmitTicks {
  static constexpr bool kIsUnbounded = true;

  TickRange InitialRestriction(const Bytes& /*impulse*/) const {
    const Timestamp start = schedule.start.value_or(WallTime());
    const int64_t period = schedule.period.count();
    const absl::int128 span = std::max<int64_t>((schedule.end - start).count(), 0);
    const absl::int128 before_end = (span * schedule.per_period + period - 1) / period;
    return {start, {0, static_cast<int64_t>(std::min<absl::int128>(before_end, schedule.count))}};
  }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<TickRange>& tracker,
                       WatermarkEstimator& watermark, Emitter<int64_t>& emit) const {
    const auto [start, ticks] = tracker.restriction();
    const Timestamp now = WallTime();
    for (int64_t tick = ticks.begin; tick < ticks.end; ++tick) {
      const absl::int128 wait = absl::int128(tick) * schedule.period.count() / schedule.per_period;
      const Timestamp due = start + Duration(static_cast<int64_t>(wait));
      watermark.Advance(due);
      if (due > now) return Continuation::Resume(std::max(due - now, kLeastPause));
      if (tick - ticks.begin == kMostTicksAtOnce) return Continuation::Resume();
      if (!tracker.TryClaim(tick)) break;
      emit.At(due, tick);
    }
    return Continuation::Stop();
  }

  TickSchedule schedule;
};

}  // namespace

PCollection<int64_t> Ticks(const PBegin& begin, const TickSchedule& schedule) {
  return begin | Impulse() | Named("Ticks", ParDo(EmitTicks{schedule}));
}

}  // namespace joist::internal
