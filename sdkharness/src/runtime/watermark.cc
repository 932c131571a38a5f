#include "joist/harness/watermark.h"

#include <algorithm>
#include <chrono>

namespace joist {

Timestamp internal::WallTime() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return Timestamp() + std::chrono::duration_cast<Duration>(since_epoch);
}

internal::WatermarkState WatermarkEstimator::StateAt(Timestamp now) const {
  const Timestamp last_active = has_emitted_ ? now : last_active_.value_or(now);
  const bool is_idle = policy_.idle_timeout_ && now - last_active >= *policy_.idle_timeout_;
  Timestamp watermark = watermark_;
  if (is_idle || policy_.kind_ == WatermarkPolicy::Kind::kWallClock) {
    watermark = std::max(watermark, now - policy_.disorder_);
  }
  return {watermark, last_active};
}

}  // namespace joist
