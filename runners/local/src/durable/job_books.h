// All of a job's book entries, and the blocks that they keep alive.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "joist/host/database.h"
#include "joist/host/spilling_store.h"
#include "joist/stage/book_store.h"

namespace joist::internal {

using StoredData = std::vector<std::shared_ptr<const StoredParts>>;

// What the database needs in order to catch up with the books.
struct BookChanges {
  std::vector<StoreWrite> writes;
  StoredData added;     // To be preserved, and their records written under RowOf().
  StoredData released;  // To be held until the writes are durable, which keeps their files.
};

// Only the net effect of changes is written, so a block that is made and consumed between two
// writes never reaches the disk. Not thread-safe.
class JobBooks final : public BookStore {
 public:
  explicit JobBooks(std::string prefix) : prefix_(std::move(prefix)) {}

  // Also removes the files of blocks that no entry refers to.
  absl::Status Load(const Database& database, SpillingStore& blocks);

  void Put(std::string_view key, BookEntry entry) override;
  void Erase(std::string_view key) override;
  std::vector<BookEntry> Inherited(std::string_view prefix) const override;

  bool has_changes() const { return !changes_.empty(); }
  BookChanges TakeChanges();

  // Thread-safe.
  std::string RowOf(const StoredParts& data) const;

 private:
  struct Reference {
    std::shared_ptr<const StoredParts> data;
    int64_t count = 0;
  };

  absl::Status LoadEntry(std::string_view key, std::string_view row);
  void Retain(const BookEntry& entry, BookChanges& changes);
  void Release(const BookEntry& entry, BookChanges& changes);

  const std::string prefix_;
  absl::btree_map<std::string, BookEntry, std::less<>> taken_;  // As of the last TakeChanges().
  absl::btree_map<std::string, std::optional<BookEntry>, std::less<>> changes_;
  absl::flat_hash_map<uint64_t, Reference> references_;  // Those of taken_, by id.
};

}  // namespace joist::internal
