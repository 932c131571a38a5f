#include "keyed/id_filter.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

namespace joist::internal {
namespace {

// With ten bits for each id, a full segment is wrong once in about 120 times.
constexpr size_t kSegmentBits = 8 * IdFilter::kSegmentBytes;
constexpr size_t kIdsPerSegment = kSegmentBits / 10;
constexpr size_t kProbes = 7;

// Spreads the reading after a restart over many bundles, in step with the input.
constexpr uint64_t kMissesPerLoad = 16;

// The hashes of a segment share their upper bits, so these come from the lower ones.
std::array<size_t, kProbes> ProbesOf(uint64_t hash) {
  const uint64_t stride = (hash / kSegmentBits) | 1U;
  std::array<size_t, kProbes> probes{};
  for (size_t i = 0; i < kProbes; ++i) probes[i] = (hash + i * stride) % kSegmentBits;
  return probes;
}

}  // namespace

void IdFilter::Segment::Add(uint64_t hash) {
  for (const size_t probe : ProbesOf(hash)) bits.set(probe);
  ++count;
}

bool IdFilter::Segment::MayContain(uint64_t hash) const {
  return std::ranges::all_of(ProbesOf(hash), [&](size_t probe) { return bits.test(probe); });
}

IdFilter::IdFilter(size_t most_bytes)
    : most_segments_(std::max<size_t>(1, most_bytes / kSegmentBytes)) {}

bool IdFilter::MayContain(uint64_t hash, const Scanner& scan) {
  auto segment = Covering(hash);
  if (segment == segments_.end() && segments_.size() < most_segments_ &&
      misses_++ % kMissesPerLoad == 0) {
    LoadStartOfGap(hash, scan);
    segment = Covering(hash);
  }
  return segment == segments_.end() || segment->second.MayContain(hash);
}

void IdFilter::Add(uint64_t hash) {
  const auto segment = Covering(hash);
  if (segment == segments_.end()) return;
  segment->second.Add(hash);
  if (segment->second.count > kIdsPerSegment) segments_.erase(segment);
}

IdFilter::Segments::iterator IdFilter::Covering(uint64_t hash) {
  const auto segment = segments_.lower_bound(hash);
  return segment != segments_.end() && segment->second.first <= hash ? segment : segments_.end();
}

// Where few ids are left, the new segment reaches beyond the gap and takes over from those there.
void IdFilter::LoadStartOfGap(uint64_t hash, const Scanner& scan) {
  auto next = segments_.lower_bound(hash);
  Segment segment{.first = next == segments_.begin() ? 0 : std::prev(next)->first + 1};
  uint64_t last = std::numeric_limits<uint64_t>::max();
  const bool is_read = scan(segment.first, [&](uint64_t stored) {
    if (segment.count >= kIdsPerLoad && stored > segment.first) {
      last = stored - 1;
      return false;
    }
    segment.Add(stored);
    return true;
  });
  if (!is_read) return;

  next = segments_.erase(next, segments_.upper_bound(last));
  if (next != segments_.end()) next->second.first = std::max(next->second.first, last + 1);
  segments_.emplace(last, segment);
}

}  // namespace joist::internal
