// Where a server keeps what must outlive its process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/stage/ordered_store.h"

namespace joist::internal {

// Applied whole or not at all: first the prefixes are erased, and then the writes made in order.
struct DatabaseBatch {
  std::vector<std::string> erased_prefixes;
  std::vector<StoreWrite> writes;
};

// An ordered map from bytes to bytes. Damage is reported as kDataLoss and a full disk as
// kResourceExhausted, and either names the file. Thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  virtual absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const = 0;

  // Visits the keys of [begin, end) in order, until `visit` returns false. `visit` may read.
  virtual absl::Status Scan(std::string_view begin, std::string_view end,
                            const OrderedStore::Visitor& visit) const = 0;

  // Returns once the batch would survive a loss of power. Batches that come together share a sync.
  // After an error the batch may or may not be there when the database is next opened.
  virtual absl::Status Write(const DatabaseBatch& batch) = 0;

  // Visits the keys that start with `prefix`, and passes them on without it.
  absl::Status ScanPrefix(std::string_view prefix, const OrderedStore::Visitor& visit) const;
};

// Opens or creates a RocksDB database, whose caches and write buffers take about `memory_bytes`.
// Refuses, and leaves untouched, one that has lost a batch for which Write() had returned.
absl::StatusOr<std::unique_ptr<Database>> OpenDatabase(const std::filesystem::path& directory,
                                                       uint64_t memory_bytes);

}  // namespace joist::internal
