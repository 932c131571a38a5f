#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "joist/model/bytes.h"
#include "joist/model/windowing.h"
#include "sorting/segment.h"

namespace joist::internal {

// Sorts segments in memory. Keys are hashed, not compared, and one counting pass brings each
// key's segments together. Holds less than 4 GiB.
class SegmentTable {
 public:
  enum class KeyOrder : uint8_t {
    kFirstSeen,
    kByHash,  // By HashKey(), then by bytes, so that tables can be merged.
  };

  SegmentTable() = default;
  SegmentTable(const SegmentTable&) = delete;
  SegmentTable& operator=(const SegmentTable&) = delete;

  // Copies the segment.
  void Add(const Segment& segment);

  // Includes what Sort() will need.
  size_t bytes() const {
    constexpr size_t kPerKey = sizeof(Key) + 2 * sizeof(Slot) + 2 * sizeof(uint32_t);
    const size_t per_record =
        sizeof(Record) + sizeof(uint32_t) + (has_subkeys_ ? kSortEntryBytes : 0);
    return bodies_.size() + key_bytes_.size() + keys_.size() * kPerKey +
           records_.size() * per_record;
  }

  bool empty() const { return keys_.empty(); }

  // Segments that are equal in key and subkey stay in the order in which they were added.
  void Sort(KeyOrder order);

  // Requires Sort(). Joins equal segments until they have `segment_bytes` of values.
  std::unique_ptr<SegmentCursor> NewCursor(Windowing::OutputTime rule, size_t segment_bytes) const;

  // Keeps the memory for the next use.
  void Clear();

 private:
  class Cursor;

  static constexpr size_t kSortEntryBytes = 16;

  struct Key {
    uint32_t offset = 0;  // In key_bytes_.
    uint32_t size = 0;
    uint32_t records = 0;
  };

  struct Record {
    uint32_t key = 0;     // In keys_.
    uint32_t offset = 0;  // In bodies_.
  };

  // Of the index, which probes linearly and is at most half full.
  struct Slot {
    uint64_t digest = 0;  // A short key itself, or else its hash.
    uint32_t key = 0;     // In keys_.
    uint32_t size = kFree;
  };

  static constexpr uint32_t kFree = ~uint32_t{0};
  static constexpr size_t kInitialSlots = 64;

  uint32_t FindOrAddKey(std::string_view key);
  size_t HomeOf(uint64_t digest) const;
  void GrowIndex();

  std::string_view KeyBytes(uint32_t key) const {
    return {key_bytes_.view().data() + keys_[key].offset, keys_[key].size};
  }
  ByteReader BodyAt(uint32_t offset) const {
    return ByteReader({bodies_.view().data() + offset, bodies_.size() - offset});
  }

  void OrderKeys(KeyOrder order);
  void SortBySubkey();

  ByteWriter key_bytes_;
  ByteWriter bodies_;
  std::vector<Key> keys_;
  std::vector<Record> records_;
  std::vector<Slot> index_ = std::vector<Slot>(kInitialSlots);
  bool has_subkeys_ = false;

  // The result of Sort(): positions in keys_, and offsets in bodies_.
  std::vector<uint32_t> sorted_keys_;
  std::vector<uint32_t> sorted_bodies_;
};

}  // namespace joist::internal
