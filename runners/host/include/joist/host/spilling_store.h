// One job's blocks: in memory while the budget lasts, and on disk after that.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/host/disk.h"
#include "joist/host/memory_budget.h"
#include "joist/stage/block.h"

namespace joist::internal {

// A spilled block is one file of its parts, each compressed and checksummed alone. Errors name the
// file and the cause. The store must outlive its blocks.
class SpillingStore final : public BlockStore {
 public:
  SpillingStore(MemoryAccount& memory, Disk& disk, std::filesystem::path directory)
      : memory_(memory), disk_(disk), directory_(std::move(directory)) {}

  absl::StatusOr<std::shared_ptr<const StoredParts>> Put(std::vector<std::string> parts) override;
  size_t working_bytes() const override { return memory_.working_bytes(); }

  // Makes the blocks survive a loss of power, as long as the record that it returns for each does.
  // Blocks for the disk, and works after Cancel() too. One call at a time.
  absl::StatusOr<std::vector<std::string>> Preserve(
      std::span<const std::shared_ptr<const StoredParts>> blocks);

  // These two are for a store that takes the place of an earlier one, before any Put(). A file is
  // stray if its block has not been recovered.
  absl::StatusOr<std::shared_ptr<const StoredParts>> Recover(uint64_t id, std::string_view record);
  absl::Status RemoveStrayFiles();

  // Whether a file stays when its block is destroyed. At first it does not.
  void set_keeps_files(bool keeps) { keeps_files_ = keeps; }

  // Makes later reads and writes fail, which cuts the runner's own long work short.
  void Cancel() { is_cancelled_ = true; }

  // All that was ever written to disk, after compression.
  uint64_t spilled_bytes() const { return spilled_bytes_; }

 private:
  class Parts;

  std::filesystem::path PathOf(uint64_t id) const;
  absl::Status CheckNotCancelled() const;

  MemoryAccount& memory_;
  Disk& disk_;
  const std::filesystem::path directory_;
  std::atomic<uint64_t> next_id_ = 0;
  std::atomic<uint64_t> spilled_bytes_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> keeps_files_ = false;
  std::set<std::string> recovered_files_;
};

}  // namespace joist::internal
