#include "keyed/net_values.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "joist/model/window_bytes.h"
#include "keyed/store_key.h"
#include "keyed/window_merging.h"

namespace joist::internal {
namespace {

std::string KeyIn(Table table, const KeyedWindow& window, std::string_view value = {}) {
  return StoreKey(table).Bytes(window.key).Raw(window.window).Raw(value).Build();
}

std::string DebtOwner(const KeyedWindow& window) {
  return window.Address() + static_cast<char>(Table::kDebts);
}

}  // namespace

int64_t NetValues::Add(const KeyedWindow& own_window, std::string_view value, int64_t count) {
  std::string count_key = KeyIn(Table::kCounts, own_window, value);
  std::string debt_key = KeyIn(Table::kDebts, own_window, value);
  const int64_t old_count = GetCount(count_key);
  const int64_t old_debt = old_count > 0 ? 0 : GetCount(debt_key);
  const int64_t net = old_count - old_debt + count;
  const int64_t new_count = std::max<int64_t>(net, 0);

  SetCount(std::move(count_key), old_count, new_count);
  SetCount(std::move(debt_key), old_debt, new_count - net);
  if (net < 0) state_.AddToIndex(Table::kEventTime, own_window.expiry, DebtOwner(own_window));
  return std::abs(new_count - old_count);
}

bool NetValues::HasAny(const KeyedWindow& own_window) {
  return HasPrefix(KeyIn(Table::kCounts, own_window));
}

std::vector<NetValues::Entry> NetValues::Read(const KeyedWindow& window) {
  const size_t window_offset = StoreKey(Table::kCounts).Bytes(key_).Build().size();
  const Range range = RangeOf(window);
  std::vector<Entry> entries;
  state_.Scan(range.begin, range.end, [&](std::string_view store_key, std::string_view count) {
    ByteReader in(store_key.substr(window_offset));
    Entry& entry = entries.emplace_back();
    entry.window = format_.window().Read(in).bytes;
    entry.value = in.GetRaw(in.remaining());
    entry.count = ParseCount(count);
    return true;
  });
  return entries;
}

void NetValues::Clear(const KeyedWindow& window) {
  const Range range = RangeOf(window);
  state_.EraseRange(range.begin, range.end);
}

bool NetValues::SettleDebts(const KeyedWindow& own_window) {
  state_.RemoveFromIndex(Table::kEventTime, own_window.expiry, DebtOwner(own_window));
  return !HasPrefix(KeyIn(Table::kDebts, own_window));
}

NetValues::Range NetValues::RangeOf(const KeyedWindow& window) const {
  if (!merges_) {
    const std::string prefix = KeyIn(Table::kCounts, window);
    return {prefix, KeyAfterPrefix(prefix)};
  }
  // An encoded interval starts with its end, and each that ends inside a session is part of it.
  const auto ending_at = [&](Timestamp end) {
    return StoreKey(Table::kCounts).Bytes(key_).Time(end).Build();
  };
  const IntervalWindow session = DecodeWindow(window.window);
  return {KeyAfterPrefix(ending_at(session.start)), KeyAfterPrefix(ending_at(session.end))};
}

bool NetValues::HasPrefix(const std::string& prefix) {
  bool is_found = false;
  state_.Scan(prefix, KeyAfterPrefix(prefix), [&](std::string_view, std::string_view) {
    is_found = true;
    return false;
  });
  return is_found;
}

int64_t NetValues::GetCount(std::string_view store_key) {
  const std::optional<std::string> stored = state_.Get(store_key);
  return stored ? ParseCount(*stored) : 0;
}

int64_t NetValues::ParseCount(std::string_view stored) {
  ByteReader in(stored);
  const auto count = static_cast<int64_t>(in.GetVarint());
  if (!in.ok()) state_.FailAsDamaged();
  return count;
}

void NetValues::SetCount(std::string store_key, int64_t from, int64_t to) {
  if (from == to) return;
  if (to == 0) return state_.Erase(std::move(store_key));
  ByteWriter out;
  out.PutVarint(static_cast<uint64_t>(to));
  state_.Put(std::move(store_key), std::string(out.view()));
}

}  // namespace joist::internal
