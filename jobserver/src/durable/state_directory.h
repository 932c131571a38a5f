// The directory of --state-dir. docs/stored-format.md describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include <absl/status/statusor.h>

#include "joist/host/database.h"

namespace joist::internal {

// No other server can open the directory while this lives. Thread-safe.
class StateDirectory {
 public:
  static constexpr int kVersion = 1;

  // Sets up a directory that is missing or empty. Leaves untouched one that is in use, has another
  // version, or holds something else. The database takes about `memory_bytes`.
  static absl::StatusOr<std::unique_ptr<StateDirectory>> Open(const std::filesystem::path& root,
                                                              uint64_t memory_bytes);

  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  ~StateDirectory();

  Database& database() const { return *database_; }

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path jobs() const { return root_ / "jobs"; }
  std::filesystem::path progress() const { return root_ / "progress"; }

  // Removes what a crash has left in jobs() and progress(): all but `in_use`.
  void Sweep(const std::set<std::filesystem::path>& in_use) const;

 private:
  explicit StateDirectory(std::filesystem::path root) : root_(std::move(root)) {}

  std::filesystem::path database_path() const { return root_ / "database"; }

  absl::Status Lock();
  absl::Status SetUp(uint64_t memory_bytes);
  absl::Status Reopen(uint64_t memory_bytes);
  absl::Status MakePrivate() const;

  const std::filesystem::path root_;
  int lock_ = -1;  // A descriptor of the root.
  std::unique_ptr<Database> database_;
};

}  // namespace joist::internal
