#include "sorting/segment_table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "joist/stage/key_group.h"

namespace joist::internal {
namespace {

// The first eight bytes, as a number that orders as they do.
uint64_t PrefixOf(std::string_view bytes) {
  if (bytes.size() >= sizeof(uint64_t)) return ByteReader(bytes).GetBigEndian<uint64_t>();
  std::array<char, sizeof(uint64_t)> padded{};
  bytes.copy(padded.data(), padded.size());
  return ByteReader({padded.data(), padded.size()}).GetBigEndian<uint64_t>();
}

// Most comparisons are settled by the rank, without a visit to the bytes.
struct SortEntry {
  uint64_t rank = 0;
  uint32_t id = 0;
};

// Sorts `ids` by rank, then by bytes, then by id.
template <typename RankOf, typename BytesOf>
void SortIds(std::span<uint32_t> ids, std::vector<SortEntry>& scratch, const RankOf& rank_of,
             const BytesOf& bytes_of) {
  scratch.clear();
  for (const uint32_t id : ids) scratch.push_back({rank_of(id), id});
  const auto precedes = [&](const SortEntry& a, const SortEntry& b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    const int order = bytes_of(a.id).compare(bytes_of(b.id));
    return order != 0 ? order < 0 : a.id < b.id;
  };
  if (std::is_sorted(scratch.begin(), scratch.end(), precedes)) return;
  std::sort(scratch.begin(), scratch.end(), precedes);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = scratch[i].id;
}

}  // namespace

class SegmentTable::Cursor final : public SegmentCursor {
 public:
  Cursor(const SegmentTable& table, Windowing::OutputTime rule, size_t segment_bytes)
      : table_(table), rule_(rule), segment_bytes_(segment_bytes) {}

  const Segment* Next() override {
    if (next_body_ == key_end_) {
      if (next_key_ == table_.sorted_keys_.size()) return nullptr;
      const uint32_t key = table_.sorted_keys_[next_key_++];
      segment_.key = table_.KeyBytes(key);
      key_end_ += table_.keys_[key].records;
    }
    ReadBody(next_body_++, segment_);
    JoinFollowing();
    return &segment_;
  }

 private:
  void ReadBody(size_t position, Segment& segment) const {
    constexpr size_t kLookahead = 8;
    const std::vector<uint32_t>& offsets = table_.sorted_bodies_;
    if (position + kLookahead < offsets.size()) {
      __builtin_prefetch(table_.bodies_.view().data() + offsets[position + kLookahead]);
    }
    ByteReader in = table_.BodyAt(offsets[position]);
    GetSegmentBody(in, segment);
  }

  void JoinFollowing() {
    joined_.Clear();
    Segment next;
    for (; next_body_ < key_end_; ++next_body_) {
      ReadBody(next_body_, next);
      if (next.subkey != segment_.subkey ||
          segment_.values.size() + next.values.size() > segment_bytes_) {
        return;
      }
      if (joined_.empty()) joined_.PutRaw(segment_.values);
      joined_.PutRaw(next.values);
      segment_.values = joined_.view();
      segment_.count += next.count;
      segment_.time = CombineTimes(rule_, segment_.time, next.time);
    }
  }

  const SegmentTable& table_;
  const Windowing::OutputTime rule_;
  const size_t segment_bytes_;
  size_t next_key_ = 0;
  size_t next_body_ = 0;
  size_t key_end_ = 0;  // Where the bodies of the current key end.
  Segment segment_;
  ByteWriter joined_;
};

void SegmentTable::Add(const Segment& segment) {
  const Probe probe{segment.key, HashKey(segment.key)};
  const uint32_t key = *index_.lazy_emplace(probe, [&](const auto& construct) {
    construct(static_cast<uint32_t>(keys_.size()));
    keys_.push_back({.hash = probe.hash,
                     .offset = static_cast<uint32_t>(key_bytes_.size()),
                     .size = static_cast<uint32_t>(segment.key.size())});
    key_bytes_.PutRaw(segment.key);
  });
  ++keys_[key].records;
  records_.push_back({key, static_cast<uint32_t>(bodies_.size())});
  PutSegmentBody(bodies_, segment);
  has_subkeys_ |= !segment.subkey.empty();
}

void SegmentTable::Sort(KeyOrder order) {
  OrderKeys(order);
  std::vector<uint32_t> next_position(keys_.size());
  uint32_t position = 0;
  for (const uint32_t key : sorted_keys_) {
    next_position[key] = position;
    position += keys_[key].records;
  }
  sorted_bodies_.resize(records_.size());
  for (const Record& record : records_) sorted_bodies_[next_position[record.key]++] = record.offset;
  if (has_subkeys_) SortBySubkey();
}

void SegmentTable::OrderKeys(KeyOrder order) {
  sorted_keys_.resize(keys_.size());
  std::iota(sorted_keys_.begin(), sorted_keys_.end(), 0);
  if (order == KeyOrder::kFirstSeen) return;
  std::vector<SortEntry> scratch;
  SortIds(
      sorted_keys_, scratch, [&](uint32_t key) { return keys_[key].hash; },
      [&](uint32_t key) { return KeyBytes(key); });
}

void SegmentTable::SortBySubkey() {
  const auto subkey_at = [&](uint32_t offset) { return BodyAt(offset).GetBytes(); };
  const auto prefix_at = [&](uint32_t offset) { return PrefixOf(subkey_at(offset)); };
  std::vector<SortEntry> scratch;
  std::span<uint32_t> rest(sorted_bodies_);
  for (const uint32_t key : sorted_keys_) {
    const size_t records = keys_[key].records;
    if (records > 1) SortIds(rest.first(records), scratch, prefix_at, subkey_at);
    rest = rest.subspan(records);
  }
}

std::unique_ptr<SegmentCursor> SegmentTable::NewCursor(Windowing::OutputTime rule,
                                                       size_t segment_bytes) const {
  return std::make_unique<Cursor>(*this, rule, segment_bytes);
}

void SegmentTable::Clear() {
  key_bytes_.Clear();
  bodies_.Clear();
  keys_.clear();
  records_.clear();
  index_.clear();
  has_subkeys_ = false;
}

}  // namespace joist::internal
