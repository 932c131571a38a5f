// In the store, an id is the hash of its address and then the address. So the order of ids is that
// of their hashes, in which the filter reads them.
#include "keyed/seen_ids.h"

#include <algorithm>
#include <utility>

#include "joist/model/key_group.h"
#include "joist/model/status.h"
#include "joist/model/wire.h"
#include "keyed/store_key.h"

namespace joist::internal {
namespace {

// Ids are erased up to this part of the horizon after they expire, many at a time. Otherwise each
// step of the watermark would need a bundle for each key group.
constexpr int kErasuresPerHorizon = 8;

std::string IdKey(std::string_view id) { return StoreKey(Table::kIds).Raw(id).Build(); }

std::string ExpiryKey(Timestamp expiry, std::string_view id = {}) {
  return StoreKey(Table::kEventTime).Time(expiry).Raw(id).Build();
}

}  // namespace

SeenIds::SeenIds(const KeyedContext& context, int key_group, IdSummary& summary, IdReads& reads)
    : context_(context),
      summary_(summary),
      reads_(reads),
      state_(context.store, key_group),
      earliest_expiry_(summary.earliest_expiry) {}

void SeenIds::EraseExpired(size_t limit) {
  const bool is_unknown = earliest_expiry_ == Timestamp::Min();
  if (!is_unknown && ErasureTime(earliest_expiry_) >= context_.input_watermark) return;

  const std::string begin = ExpiryKey(earliest_expiry_);
  earliest_expiry_ = summary_.earliest_expiry = Timestamp::Max();
  std::vector<std::string> keys;
  state_.Scan(begin, ExpiryKey(Timestamp::Max()), [&](std::string_view key, std::string_view) {
    ByteReader in(key.substr(1));
    const Timestamp expiry = GetTimestamp(in);
    if (!in.ok()) state_.FailAsDamaged();
    summary_.earliest_expiry = std::min(summary_.earliest_expiry, expiry);
    if (expiry >= context_.input_watermark || keys.size() >= 2 * limit) {
      earliest_expiry_ = expiry;
      return false;
    }
    keys.emplace_back(key);
    keys.push_back(IdKey({in.position(), in.remaining()}));
    return true;
  });
  if (!state_.status().ok()) summary_.earliest_expiry = Timestamp::Min();
  for (std::string& key : keys) state_.Erase(std::move(key));
}

bool SeenIds::Insert(std::string_view address, Timestamp expiry) {
  const uint64_t hash = HashKey(address);
  std::string id = StoreKey().Number(hash).Raw(address).Build();
  if (inserted_.contains(id)) return false;
  if (const std::optional<Timestamp> earlier = FindExpiry(hash, id)) {
    if (*earlier >= context_.input_watermark) return false;
    state_.Erase(ExpiryKey(*earlier, id));
  }
  state_.Put(IdKey(id), StoreKey().Time(expiry).Build());
  state_.Put(ExpiryKey(expiry, id), {});
  earliest_expiry_ = std::min(earliest_expiry_, expiry);
  inserted_.insert(std::move(id));
  inserted_hashes_.push_back(hash);
  return true;
}

absl::StatusOr<KeyGroupDelta> SeenIds::Finish() {
  JOIST_RETURN_IF_ERROR(state_.status());
  for (const uint64_t hash : inserted_hashes_) summary_.filter.Add(hash);
  summary_.earliest_expiry = std::min(summary_.earliest_expiry, earliest_expiry_);
  return KeyGroupDelta{.key_group = state_.key_group(),
                       .writes = state_.TakeWrites(),
                       .schedule = {.event_time = ErasureTime(earliest_expiry_)}};
}

// Below Max() for any id, so that the last watermark erases it.
Timestamp SeenIds::ErasureTime(Timestamp expiry) const {
  const Duration delay =
      context_.stage.deduplicates_for.value_or(Duration(0)) / kErasuresPerHorizon;
  return std::max(expiry, std::min(expiry + delay, Timestamp::EndOfGlobalWindow()));
}

std::optional<Timestamp> SeenIds::FindExpiry(uint64_t hash, const std::string& id) {
  if (!summary_.filter.MayContain(hash, std::bind_front(&SeenIds::ScanHashes, this))) {
    return std::nullopt;
  }
  ++reads_.lookups;
  const std::optional<std::string> stored = state_.Get(IdKey(id));
  if (!stored) return std::nullopt;
  ByteReader in(*stored);
  const Timestamp expiry = GetTimestamp(in);
  if (!in.ok() || !in.done()) state_.FailAsDamaged();
  return expiry;
}

// Reads past the overlay: ids that this attempt has erased are still there if it fails.
bool SeenIds::ScanHashes(uint64_t first, const std::function<bool(uint64_t)>& visit) {
  const auto visit_key = [&](std::string_view key, std::string_view /*expiry*/) {
    ++reads_.scanned;
    ByteReader in(key.substr(1));
    const auto hash = in.GetBigEndian<uint64_t>();
    if (!in.ok()) state_.FailAsDamaged();
    return in.ok() && visit(hash);
  };
  state_.Fail(context_.store.Scan(state_.key_group(), StoreKey(Table::kIds).Number(first).Build(),
                                  KeyAfterPrefix(IdKey({})), visit_key));
  return state_.status().ok();
}

}  // namespace joist::internal
