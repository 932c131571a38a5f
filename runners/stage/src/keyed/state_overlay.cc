#include "keyed/state_overlay.h"

#include <utility>

#include "joist/model/format.h"

namespace joist::internal {

std::optional<std::string> StateOverlay::Get(std::string_view key) {
  if (const auto write = writes_.find(key); write != writes_.end()) return write->second.value;
  auto stored = store_->Get(key_group_, key);
  status_.Update(stored.status());
  return stored.ok() ? *std::move(stored) : std::nullopt;
}

void StateOverlay::Scan(std::string_view begin, std::string_view end,
                        const OrderedStore::Visitor& visit) {
  if (begin >= end) return;
  auto next = writes_.lower_bound(begin);
  bool wants_more = true;
  const auto visit_writes_before = [&](std::string_view limit) {
    for (; wants_more && next != writes_.end() && next->first < limit; ++next) {
      const std::optional<std::string>& value = next->second.value;
      if (value) wants_more = visit(next->first, *value);
    }
  };
  const auto visit_stored = [&](std::string_view key, std::string_view value) {
    visit_writes_before(key);
    const bool is_overwritten = next != writes_.end() && next->first == key;
    if (wants_more && !is_overwritten) wants_more = visit(key, value);
    return wants_more;
  };
  status_.Update(store_->Scan(key_group_, begin, end, visit_stored));
  visit_writes_before(end);
}

void StateOverlay::Put(std::string key, std::string value) {
  writes_[std::move(key)].value = std::move(value);
}

void StateOverlay::PutNew(std::string key, std::string value) {
  writes_[std::move(key)] = {.value = std::move(value), .is_new = true};
}

void StateOverlay::Erase(std::string key) {
  const auto write = writes_.try_emplace(std::move(key)).first;
  if (write->second.is_new) {
    writes_.erase(write);
  } else {
    write->second.value.reset();
  }
}

void StateOverlay::EraseRange(std::string_view begin, std::string_view end) {
  std::vector<std::string> keys;
  Scan(begin, end, [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return true;
  });
  for (std::string& key : keys) Erase(std::move(key));
}

std::vector<StoreWrite> StateOverlay::TakeWrites() {
  std::vector<StoreWrite> writes;
  writes.reserve(writes_.size());
  for (auto& [key, write] : writes_) writes.push_back({key, std::move(write.value)});
  writes_.clear();
  return writes;
}

void StateOverlay::FailAsDamaged() {
  status_.Update(
      absl::DataLossError(Format("The stored state of key group {} is damaged.", key_group_)));
}

}  // namespace joist::internal
