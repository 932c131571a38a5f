// Where a stage keeps its keyed state.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace joist::internal {

struct StoreWrite {
  std::string key;
  std::optional<std::string> value;  // Empty to delete the key.
};

// One stage's map from bytes to bytes, for each key group. Thread-safe. A key group is never read
// while it is being written.
class OrderedStore {
 public:
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~OrderedStore() = default;

  virtual absl::StatusOr<std::optional<std::string>> Get(int key_group,
                                                         std::string_view key) const = 0;

  // Visits the keys of [begin, end) in order, until `visit` returns false. `visit` may read.
  virtual absl::Status Scan(int key_group, std::string_view begin, std::string_view end,
                            const Visitor& visit) const = 0;

  virtual absl::Status Apply(int key_group, const std::vector<StoreWrite>& writes) = 0;
};

// The least key above all that start with `prefix`, which must have a byte other than 0xff.
inline std::string KeyAfterPrefix(std::string_view prefix) {
  std::string key(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  key.back() = static_cast<char>(static_cast<uint8_t>(key.back()) + 1);
  return key;
}

}  // namespace joist::internal
