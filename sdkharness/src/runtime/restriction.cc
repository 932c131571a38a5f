#include "joist/harness/restriction.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "joist/model/format.h"

namespace joist {

using internal::Format;

std::vector<OffsetRange> OffsetRange::SplitEvery(int64_t size) const {
  if (size <= 0) throw std::invalid_argument("SplitEvery needs a positive size");
  std::vector<OffsetRange> parts;
  for (int64_t start = begin; start < end; start = parts.back().end) {
    parts.push_back({start, end - start > size ? start + size : end});
  }
  return parts;
}

std::optional<OffsetRange> OffsetRangeTracker::TrySplit(double fraction) {
  const double kept = std::floor(remaining() * std::max(fraction, 0.0));
  if (kept >= remaining()) return std::nullopt;
  const uint64_t middle = static_cast<uint64_t>(next_) + static_cast<uint64_t>(kept);
  const OffsetRange residual{static_cast<int64_t>(middle), range_.end};
  // Handing over everything is a checkpoint. As a way to share work it would achieve nothing.
  if (fraction > 0 && residual.begin == range_.begin) return std::nullopt;
  range_.end = residual.begin;
  return residual;
}

void OffsetRangeTracker::CheckDone() const {
  if (next_ >= range_.end) return;
  throw std::logic_error(
      Format("it returned before claiming positions {} to {}. Go on until TryClaim returns false, "
             "or return Continuation::Resume()",
             next_, range_.end - 1));
}

double OffsetRangeTracker::completed() const {
  return static_cast<double>(next_) - static_cast<double>(range_.begin);
}

double OffsetRangeTracker::remaining() const {
  if (next_ >= range_.end) return 0;
  return static_cast<double>(static_cast<uint64_t>(range_.end) - static_cast<uint64_t>(next_));
}

void OffsetRangeTracker::ThrowOutOfOrder(int64_t position) const {
  throw std::logic_error(Format(
      "it claimed position {}, but the first that is left is {}. Claim in increasing order, from "
      "the beginning of the tracker's restriction",
      position, next_));
}

}  // namespace joist
