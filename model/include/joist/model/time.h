// Event time, as Beam defines it.
#pragma once

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>

namespace joist {

using Duration = std::chrono::milliseconds;

// Milliseconds since the Unix epoch. Construction and arithmetic saturate at Min() and Max().
class Timestamp {
 public:
  constexpr Timestamp() = default;

  static constexpr Timestamp FromMillis(int64_t millis) {
    return Timestamp(std::clamp(millis, -kLimit, kLimit));
  }
  static constexpr Timestamp Min() { return Timestamp(-kLimit); }
  static constexpr Timestamp Max() { return Timestamp(kLimit); }

  // The last instant of the global window: one day before Max().
  static constexpr Timestamp EndOfGlobalWindow() { return Timestamp(kLimit - 86'400'000); }

  constexpr int64_t millis() const { return millis_; }

  friend constexpr auto operator<=>(Timestamp, Timestamp) = default;
  friend constexpr Timestamp operator+(Timestamp time, Duration delta) {
    return FromMillis(time.millis_ + Bounded(delta));
  }
  friend constexpr Timestamp operator-(Timestamp time, Duration delta) {
    return FromMillis(time.millis_ - Bounded(delta));
  }
  friend constexpr Duration operator-(Timestamp later, Timestamp earlier) {
    return Duration(later.millis_ - earlier.millis_);
  }

 private:
  static constexpr int64_t kLimit = 9'223'372'036'854'775;

  explicit constexpr Timestamp(int64_t millis) : millis_(millis) {}

  static constexpr int64_t Bounded(Duration delta) {
    return std::clamp<int64_t>(delta.count(), -2 * kLimit, 2 * kLimit);
  }

  int64_t millis_ = 0;
};

}  // namespace joist
