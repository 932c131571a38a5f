// Which ids a key group cannot hold, so that most new ids cost no read of the store.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

namespace joist::internal {

// A Bloom filter over the hashes of stored ids, in segments that each cover a range of hashes. It
// answers only where it has a segment. It starts with none, and reads one from the store when
// lookups keep falling in a gap. A segment that has filled up is dropped, and read again without
// the ids that have expired. So no step reads much, and the size follows the number of live ids.
//
// It only ever errs towards "perhaps", so an attempt that fails need not undo anything.
// Not thread-safe.
class IdFilter {
 public:
  static constexpr size_t kSegmentBytes = 4096;
  static constexpr size_t kIdsPerLoad = 1024;

  // Visits the stored hashes from `first` on, ascending, until `visit` returns false. Returns
  // whether it could read them.
  using Scanner = std::function<bool(uint64_t first, const std::function<bool(uint64_t)>& visit)>;

  // It keeps at least one segment.
  explicit IdFilter(size_t most_bytes);

  // False only if the store has no id with this hash.
  bool MayContain(uint64_t hash, const Scanner& scan);

  // Must be called for each id that is stored, with no MayContain() between the two: a segment that
  // was read meanwhile would lack it.
  void Add(uint64_t hash);

  size_t bytes() const { return segments_.size() * kSegmentBytes; }

 private:
  struct Segment {
    void Add(uint64_t hash);
    bool MayContain(uint64_t hash) const;

    uint64_t first = 0;
    size_t count = 0;
    std::bitset<8 * kSegmentBytes> bits;
  };
  using Segments = std::map<uint64_t, Segment>;  // By the last hash of each. They do not overlap.

  Segments::iterator Covering(uint64_t hash);
  void LoadStartOfGap(uint64_t hash, const Scanner& scan);

  size_t most_segments_;
  Segments segments_;
  uint64_t misses_ = 0;  // Lookups that fell in a gap.
};

}  // namespace joist::internal
