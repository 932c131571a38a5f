// How a splittable DoFn tells the runner how far its output has come in event time.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "joist/model/time.h"

namespace joist {

// What a splittable DoFn's `WatermarkPolicy Watermark() const` returns. Without that method, the
// policy is Manual().
class WatermarkPolicy {
 public:
  // Moves only by WatermarkEstimator::Advance().
  static WatermarkPolicy Manual() { return {Kind::kManual, Duration(0)}; }

  // Follows the latest timestamp given to Emitter::At().
  static WatermarkPolicy Monotonic() { return BoundedDisorder(Duration(0)); }

  // Stays `disorder` behind the latest timestamp given to Emitter::At().
  static WatermarkPolicy BoundedDisorder(Duration disorder) { return {Kind::kOutputs, disorder}; }

  // Follows the worker's clock.
  static WatermarkPolicy WallClock() { return {Kind::kWallClock, Duration(0)}; }

  // A restriction that has emitted nothing for this long follows the clock, less any disorder, so
  // that an idle partition does not hold the others back.
  WatermarkPolicy WithIdleTimeout(Duration timeout) const {
    WatermarkPolicy policy = *this;
    policy.idle_timeout_ = timeout;
    return policy;
  }

 private:
  friend class WatermarkEstimator;

  enum class Kind : uint8_t { kManual, kOutputs, kWallClock };

  WatermarkPolicy(Kind kind, Duration disorder) : kind_(kind), disorder_(disorder) {}

  Kind kind_;
  Duration disorder_;
  std::optional<Duration> idle_timeout_;
};

namespace internal {

// The worker's clock.
Timestamp WallTime();

// Travels with a restriction.
struct WatermarkState {
  Timestamp watermark = Timestamp::Min();
  std::optional<Timestamp> last_active;
};

template <typename, typename>
class SplittableOperator;

}  // namespace internal

template <typename T>
class Emitter;

// A splittable DoFn may take this as a `WatermarkEstimator&` parameter.
class WatermarkEstimator {
 public:
  // Promises that the unclaimed work will emit nothing earlier. It never moves back.
  void Advance(Timestamp watermark) {
    if (watermark > watermark_.load(std::memory_order_relaxed)) {
      watermark_.store(watermark, std::memory_order_relaxed);
    }
  }

 private:
  template <typename>
  friend class Emitter;
  template <typename, typename>
  friend class internal::SplittableOperator;

  WatermarkEstimator(const WatermarkPolicy& policy, const internal::WatermarkState& state)
      : policy_(policy), last_active_(state.last_active), watermark_(state.watermark) {}

  void Observe(Timestamp output) {
    has_emitted_.store(true, std::memory_order_relaxed);
    if (policy_.kind_ == WatermarkPolicy::Kind::kOutputs) Advance(output - policy_.disorder_);
  }

  // Thread-safe.
  internal::WatermarkState StateAt(Timestamp now) const;

  const WatermarkPolicy policy_;
  const std::optional<Timestamp> last_active_;
  std::atomic<Timestamp> watermark_;
  std::atomic<bool> has_emitted_ = false;
};

}  // namespace joist
