#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "joist/host/database.h"
#include "joist/host/disk.h"
#include "joist/simulation/simulation.h"

namespace joist::internal {

// Files and one database in memory, open to inspection and damage. For use inside a Simulation.
struct SimulatedDisk final : Disk, Database {
  using Rows = std::map<std::string, std::string, std::less<>>;

  absl::Status Write(const std::filesystem::path& file,
                     std::span<const std::string> pieces) override;
  absl::StatusOr<std::string> Read(const std::filesystem::path& file, uint64_t offset,
                                   size_t size) override;
  absl::Status Remove(const std::filesystem::path& file) override;
  absl::Status Sync(const std::filesystem::path& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::filesystem::path& directory) override;

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const override;
  absl::Status Scan(std::string_view begin, std::string_view end,
                    const OrderedStore::Visitor& visit) const override;
  absl::Status Write(const DatabaseBatch& batch) override;

  uint64_t used_bytes() const;

  // What a loss of power at this instant might leave. Of all that is not synced, a file may be
  // missing, cut short or end in zeros, a removed one may be back, and the log keeps any prefix.
  SimulatedDisk AfterPowerLoss(Simulation& simulation) const;

  std::map<std::string, std::string> files;  // By path.
  Rows rows;                                 // As readers see them.
  uint64_t capacity = std::numeric_limits<uint64_t>::max();

  // Called before and after each write and sync. A file may be written under a lock.
  std::function<void(bool may_wait)> on_step = [](bool) {};

  // Each makes that kind of sync do nothing, as if the code had left it out.
  bool skips_file_syncs = false;
  bool skips_directory_syncs = false;
  bool skips_log_syncs = false;

  std::set<std::string> unsynced_contents;
  std::set<std::string> unsynced_names;
  std::map<std::string, std::string> unsynced_removals;
  Rows synced_rows;
  std::vector<DatabaseBatch> unsynced_batches;
};

}  // namespace joist::internal
