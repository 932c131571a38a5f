// The parts of a splittable DoFn. A restriction says which part of an element's work is meant.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "joist/model/time.h"

namespace joist {

class OffsetRangeTracker;

// The positions [begin, end). A restriction of your own is likewise a type with a coder, and a
// member type Tracker that has the methods of OffsetRangeTracker.
struct OffsetRange {
  using Tracker = OffsetRangeTracker;

  friend bool operator==(const OffsetRange&, const OffsetRange&) = default;

  // Consecutive ranges of at most `size` positions.
  std::vector<OffsetRange> SplitEvery(int64_t size) const;

  int64_t begin = 0;
  int64_t end = 0;
};

// Follows the progress through an OffsetRange. Not thread-safe.
class OffsetRangeTracker {
 public:
  explicit OffsetRangeTracker(const OffsetRange& range) : range_(range), next_(range.begin) {}

  // Positions must increase. After false, the work is over.
  bool TryClaim(int64_t position) {
    if (position < next_) [[unlikely]] {
      ThrowOutOfOrder(position);
    }
    const bool is_inside = position < range_.end;
    next_ = is_inside ? position + 1 : range_.end;
    return is_inside;
  }

  // Keeps `fraction` of the unclaimed positions, and returns the others, if there are any.
  std::optional<OffsetRange> TrySplit(double fraction);

  // Throws if positions are left that were neither claimed nor split off.
  void CheckDone() const;

  const OffsetRange& restriction() const { return range_; }
  double completed() const;
  double remaining() const;

 private:
  [[noreturn]] void ThrowOutOfOrder(int64_t position) const;

  OffsetRange range_;
  int64_t next_;  // The first position that can still be claimed.
};

namespace internal {
template <typename, typename>
class SplittableOperator;
}

// A splittable DoFn claims each piece of work here before it does it, since the runner may take
// the unclaimed rest away at any moment.
template <typename Restriction>
class RestrictionTracker {
 public:
  explicit RestrictionTracker(const Restriction& restriction) : tracker_(restriction) {}

  template <typename Position>
  bool TryClaim(const Position& position) {
    const std::lock_guard lock(mutex_);
    return tracker_.TryClaim(position);
  }

  // It shrinks when the work is split.
  Restriction restriction() const {
    const std::lock_guard lock(mutex_);
    return tracker_.restriction();
  }

 private:
  template <typename, typename>
  friend class internal::SplittableOperator;

  mutable std::mutex mutex_;
  typename Restriction::Tracker tracker_;  // Guarded by mutex_.
};

// What a splittable DoFn's Process may return, to pause itself.
class Continuation {
 public:
  static Continuation Stop() { return Continuation(std::nullopt); }

  // What is unclaimed is run later, in another bundle.
  static Continuation Resume(Duration delay = Duration(0)) { return Continuation(delay); }

  std::optional<Duration> resume_delay() const { return resume_delay_; }

 private:
  explicit Continuation(std::optional<Duration> delay) : resume_delay_(delay) {}

  std::optional<Duration> resume_delay_;
};

}  // namespace joist
