#include "sorting/segment_table.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "joist/model/key_group.h"

namespace joist::internal {
namespace {

// The first eight bytes, as a number that orders as they do.
uint64_t PrefixOf(std::string_view bytes) {
  if (bytes.size() >= sizeof(uint64_t)) return ByteReader(bytes).GetBigEndian<uint64_t>();
  std::array<char, sizeof(uint64_t)> padded{};
  bytes.copy(padded.data(), padded.size());
  return ByteReader({padded.data(), padded.size()}).GetBigEndian<uint64_t>();
}

template <typename Word>
uint64_t LoadWord(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Keys of one size that are no longer than this have equal digests only if they are equal.
constexpr size_t kShortKeyBytes = sizeof(uint64_t);

uint64_t DigestOf(std::string_view key) {
  if (key.size() > kShortKeyBytes) return HashKey(key);
  if (key.size() >= sizeof(uint32_t)) {
    const char* const last_word = key.data() + key.size() - sizeof(uint32_t);
    return LoadWord<uint32_t>(key.data()) | LoadWord<uint32_t>(last_word) << 32;
  }
  uint64_t digest = 0;
  for (const char byte : key) digest = digest << 8 | static_cast<uint8_t>(byte);
  return digest;
}

// A body starts with a varint. Most are one value with no subkey and no time, and then that is one
// more than the value's size. Otherwise it is 0, and PutSegmentBody() follows.
bool IsPlain(const Segment& segment) {
  return segment.subkey.empty() && segment.count == 1 && segment.time == Timestamp();
}

void PutBody(ByteWriter& out, const Segment& segment) {
  if (IsPlain(segment)) {
    out.PutVarint(segment.values.size() + 1);
    out.PutRaw(segment.values);
  } else {
    out.PutByte(0);
    PutSegmentBody(out, segment);
  }
}

void GetBody(ByteReader& in, Segment& segment) {
  const uint64_t size = in.GetVarint();
  if (size == 0) return GetSegmentBody(in, segment);
  segment.subkey = {};
  segment.time = Timestamp();
  segment.count = 1;
  segment.values = in.GetRaw(size - 1);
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
    GetBody(in, segment);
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

size_t SegmentTable::HomeOf(uint64_t digest) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return ((digest ^ digest >> 29) * kGoldenRatio >> 32) & (index_.size() - 1);
}

inline uint32_t SegmentTable::FindOrAddKey(std::string_view key) {
  const uint64_t digest = DigestOf(key);
  size_t position = HomeOf(digest);
  for (; index_[position].size != kFree; position = (position + 1) & (index_.size() - 1)) {
    const Slot& slot = index_[position];
    if (slot.digest != digest || slot.size != key.size()) continue;
    if (key.size() <= kShortKeyBytes || KeyBytes(slot.key) == key) return slot.key;
  }
  const auto added = static_cast<uint32_t>(keys_.size());
  const auto size = static_cast<uint32_t>(key.size());
  index_[position] = {digest, added, size};
  keys_.push_back({.offset = static_cast<uint32_t>(key_bytes_.size()), .size = size});
  key_bytes_.PutRaw(key);
  if (2 * keys_.size() > index_.size()) GrowIndex();
  return added;
}

void SegmentTable::GrowIndex() {
  for (const Slot& slot : std::exchange(index_, std::vector<Slot>(2 * index_.size()))) {
    if (slot.size == kFree) continue;
    size_t position = HomeOf(slot.digest);
    while (index_[position].size != kFree) position = (position + 1) & (index_.size() - 1);
    index_[position] = slot;
  }
}

void SegmentTable::Add(const Segment& segment) {
  const uint32_t key = FindOrAddKey(segment.key);
  ++keys_[key].records;
  records_.push_back({key, static_cast<uint32_t>(bodies_.size())});
  PutBody(bodies_, segment);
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
      sorted_keys_, scratch, [&](uint32_t key) { return HashKey(KeyBytes(key)); },
      [&](uint32_t key) { return KeyBytes(key); });
}

void SegmentTable::SortBySubkey() {
  const auto subkey_at = [&](uint32_t offset) {
    ByteReader in = BodyAt(offset);
    return in.GetVarint() == 0 ? in.GetBytes() : std::string_view();
  };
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
  std::fill(index_.begin(), index_.end(), Slot());
  has_subkeys_ = false;
}

}  // namespace joist::internal
