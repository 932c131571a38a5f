#include "joist/stage/memory_store.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include <absl/container/btree_set.h>
#include <boost/endian/conversion.hpp>

namespace joist::internal {
namespace {

// A key's first bytes, as numbers that sort as those do. It settles most comparisons inside a node
// of the tree, where following a pointer to each key would miss the cache.
using Head = std::array<uint64_t, 3>;

struct Probe {
  explicit Probe(std::string_view key) : bytes(key) {
    if (!key.empty()) std::memcpy(head.data(), key.data(), std::min(key.size(), sizeof head));
    for (uint64_t& word : head) boost::endian::big_to_native_inplace(word);
  }

  std::string_view key() const { return bytes; }

  Head head{};
  std::string_view bytes;
};

// A key and its value, in one allocation.
class Entry {
 public:
  Entry(const Probe& key, std::string_view value) : head(key.head) { Store(key.bytes, value); }

  std::string_view key() const { return {text(), sizes().key}; }
  std::string_view value() const { return {text() + sizes().key, sizes().value}; }

  // The order stays, so it may be in a tree.
  void Replace(std::string_view value) const { Store(key(), value); }

  Head head;

 private:
  struct Sizes {
    size_t key = 0;
    size_t value = 0;
  };
  using Buffer = std::unique_ptr<char[]>;  // NOLINT(modernize-avoid-c-arrays): a vector is wider.

  void Store(std::string_view key, std::string_view value) const {
    const Sizes sizes{key.size(), value.size()};
    Buffer buffer(new char[sizeof sizes + key.size() + value.size()]);
    std::memcpy(buffer.get(), &sizes, sizeof sizes);
    char* const text = buffer.get() + sizeof sizes;
    key.copy(text, key.size());
    value.copy(text + key.size(), value.size());
    buffer_ = std::move(buffer);
  }

  Sizes sizes() const {
    Sizes sizes;
    std::memcpy(&sizes, buffer_.get(), sizeof sizes);
    return sizes;
  }

  const char* text() const { return buffer_.get() + sizeof(Sizes); }

  mutable Buffer buffer_;
};

struct ByKey {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)

  bool operator()(const auto& a, const auto& b) const {
    for (size_t i = 0; i < a.head.size(); ++i) {
      if (a.head[i] != b.head[i]) return a.head[i] < b.head[i];
    }
    return a.key() < b.key();
  }
};

// Needs no lock: key groups share nothing, and none is read while it is being written.
class MemoryStore final : public OrderedStore {
 public:
  explicit MemoryStore(int key_groups) : groups_(static_cast<size_t>(key_groups)) {}

  absl::StatusOr<std::optional<std::string>> Get(int key_group,
                                                 std::string_view key) const override {
    const Entries& entries = groups_.at(key_group);
    const auto entry = entries.find(Probe(key));
    if (entry == entries.end()) return std::nullopt;
    return std::string(entry->value());
  }

  absl::Status Scan(int key_group, std::string_view begin, std::string_view end,
                    const Visitor& visit) const override {
    const Entries& entries = groups_.at(key_group);
    const Probe limit(end);
    for (auto entry = entries.lower_bound(Probe(begin)); entry != entries.end(); ++entry) {
      if (!ByKey()(*entry, limit) || !visit(entry->key(), entry->value())) break;
    }
    return absl::OkStatus();
  }

  absl::Status Apply(int key_group, const std::vector<StoreWrite>& writes) override {
    Entries& entries = groups_.at(key_group);
    for (const StoreWrite& write : writes) {
      const Probe key(write.key);
      const auto place = entries.lower_bound(key);
      const bool is_there = place != entries.end() && !ByKey()(key, *place);
      if (!write.value) {
        if (is_there) entries.erase(place);
      } else if (is_there) {
        place->Replace(*write.value);
      } else {
        entries.insert(place, Entry(key, *write.value));
      }
    }
    return absl::OkStatus();
  }

 private:
  using Entries = absl::btree_set<Entry, ByKey>;

  std::vector<Entries> groups_;
};

}  // namespace

std::unique_ptr<OrderedStore> MakeMemoryStore(int key_groups) {
  return std::make_unique<MemoryStore>(key_groups);
}

}  // namespace joist::internal
