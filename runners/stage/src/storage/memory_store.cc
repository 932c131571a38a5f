#include "joist/stage/memory_store.h"

#include <functional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>

namespace joist::internal {
namespace {

// Needs no lock: key groups share nothing, and none is read while it is being written.
class MemoryStore final : public OrderedStore {
 public:
  explicit MemoryStore(int key_groups) : groups_(static_cast<size_t>(key_groups)) {}

  absl::StatusOr<std::optional<std::string>> Get(int key_group,
                                                 std::string_view key) const override {
    const Entries& entries = groups_.at(key_group);
    const auto entry = entries.find(key);
    if (entry == entries.end()) return std::nullopt;
    return entry->second;
  }

  absl::Status Scan(int key_group, std::string_view begin, std::string_view end,
                    const Visitor& visit) const override {
    const Entries& entries = groups_.at(key_group);
    for (auto entry = entries.lower_bound(begin); entry != entries.end(); ++entry) {
      if (entry->first >= end || !visit(entry->first, entry->second)) break;
    }
    return absl::OkStatus();
  }

  absl::Status Apply(int key_group, const std::vector<StoreWrite>& writes) override {
    Entries& entries = groups_.at(key_group);
    for (const StoreWrite& write : writes) {
      if (write.value) {
        entries.insert_or_assign(write.key, *write.value);
      } else {
        entries.erase(write.key);
      }
    }
    return absl::OkStatus();
  }

 private:
  using Entries = absl::btree_map<std::string, std::string, std::less<>>;

  std::vector<Entries> groups_;
};

}  // namespace

std::unique_ptr<OrderedStore> MakeMemoryStore(int key_groups) {
  return std::make_unique<MemoryStore>(key_groups);
}

}  // namespace joist::internal
