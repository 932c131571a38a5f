#include "bundle/source.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace joist::internal {
namespace {

// The allowed point in [least, limit) that is nearest to `wanted`.
std::optional<int64_t> NearestAllowed(const std::vector<int64_t>& allowed, int64_t wanted,
                                      int64_t least, int64_t limit) {
  std::optional<int64_t> best;
  for (const int64_t point : allowed.empty() ? std::vector{wanted} : allowed) {
    if (point < least || point >= limit) continue;
    if (!best || std::abs(point - wanted) < std::abs(*best - wanted)) best = point;
  }
  return best;
}

bool IsAllowed(const std::vector<int64_t>& allowed, int64_t point) {
  return allowed.empty() || std::find(allowed.begin(), allowed.end(), point) != allowed.end();
}

}  // namespace

Source::Source(const ValueCoders& wire, std::unique_ptr<Batch> batch, SplittableElement* splittable)
    : batch_(std::move(batch)),
      outlet_(*batch_),
      decoder_(wire, batch_->Spec()),
      splittable_(splittable) {}

void Source::StartBundle() {
  outlet_.StartBundle();
  const std::lock_guard lock(mutex_);
  claimed_ = 0;
  stop_ = std::numeric_limits<int64_t>::max();
  has_ended_ = false;
}

void Source::Run(BundleChannel& channel) {
  while (const std::optional<std::string> chunk = channel.Receive()) {
    ByteReader in(*chunk);
    while (!in.done() && SendBatch(in)) {
    }
  }
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
}

bool Source::SendBatch(ByteReader& in) {
  {
    // Decoding is quick, so a split can wait for it. It never waits for the user's functions.
    const std::lock_guard lock(mutex_);
    if (claimed_ >= stop_) return false;
    const size_t limit = splittable_ != nullptr ? 1 : outlet_.limit();
    while (batch_->size() < limit && claimed_ < stop_ && !in.done()) {
      decoder_.Decode(in, *batch_);
      ++claimed_;
    }
    is_one_element_ = batch_->size() == 1;
  }
  outlet_.Flush();
  return true;
}

std::optional<SourceSplit> Source::TrySplit(const SplitRequest& request) {
  const std::lock_guard lock(mutex_);
  if (has_ended_ || !(request.fraction >= 0 && request.fraction < 1)) return std::nullopt;
  const int64_t total = std::clamp(request.estimated_elements, claimed_, stop_);

  std::optional<SplittableElement::Progress> progress;
  if (splittable_ != nullptr && is_one_element_) progress = splittable_->GetProgress();
  double left_of_current = claimed_ == 0 ? 0 : 0.5;
  if (progress && progress->remaining > 0) {
    left_of_current = progress->remaining / (progress->completed + progress->remaining);
  }
  const double keep = request.fraction * (left_of_current + static_cast<double>(total - claimed_));

  const bool falls_inside_current = progress && keep < left_of_current &&
                                    IsAllowed(request.allowed_points, claimed_ - 1) &&
                                    IsAllowed(request.allowed_points, claimed_);
  if (falls_inside_current) {
    if (auto halves = splittable_->TrySplit(keep / left_of_current)) {
      stop_ = claimed_;
      return SourceSplit{claimed_ - 2, claimed_, std::move(halves)};
    }
  }

  const int64_t wanted = claimed_ + std::max<int64_t>(0, std::llround(keep - left_of_current));
  const int64_t least = std::max<int64_t>(claimed_, 1);
  const auto stop = NearestAllowed(request.allowed_points, std::max(wanted, least), least, total);
  if (!stop) return std::nullopt;
  stop_ = *stop;
  return SourceSplit{stop_ - 1, stop_, std::nullopt};
}

int64_t Source::read_index() const {
  const std::lock_guard lock(mutex_);
  return has_ended_ ? claimed_ : claimed_ - 1;
}

}  // namespace joist::internal
