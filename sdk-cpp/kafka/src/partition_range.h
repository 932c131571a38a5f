// The restriction under which a partition is read.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "joist/harness/restriction.h"
#include "outage.h"

namespace joist::internal {

class KafkaRangeTracker;

struct KafkaRange {
  using Tracker = KafkaRangeTracker;

  static constexpr int64_t kNoEnd = std::numeric_limits<int64_t>::max();

  OffsetRange offsets;
  KafkaOutage outage;
};

// A range without end can be checkpointed but not shared out, since it has no middle. Nothing is
// given up before the first claim, or a slow question to the broker would always lose its answer.
class KafkaRangeTracker {
 public:
  explicit KafkaRangeTracker(const KafkaRange& range)
      : offsets_(range.offsets), outage_(range.outage) {}

  bool TryClaim(int64_t offset) {
    TryClaim(KafkaOutage());
    return offsets_.TryClaim(offset);
  }

  // Says how things stand for the rest of the range.
  bool TryClaim(const KafkaOutage& outage) {
    outage_ = outage;
    has_claimed_ = true;
    return true;
  }

  std::optional<KafkaRange> TrySplit(double fraction) {
    if (!has_claimed_ || (fraction > 0 && !IsBounded())) return std::nullopt;
    const std::optional<OffsetRange> rest = offsets_.TrySplit(fraction);
    if (!rest) return std::nullopt;
    return KafkaRange{*rest, outage_};
  }

  void CheckDone() const { offsets_.CheckDone(); }
  KafkaRange restriction() const { return {offsets_.restriction(), outage_}; }
  double completed() const { return offsets_.completed(); }
  double remaining() const { return IsBounded() ? offsets_.remaining() : 1; }

 private:
  bool IsBounded() const { return offsets_.restriction().end != KafkaRange::kNoEnd; }

  OffsetRangeTracker offsets_;
  KafkaOutage outage_;
  bool has_claimed_ = false;
};

}  // namespace joist::internal
