// One block's parts on disk: end to end, each compressed and checksummed alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/host/disk.h"
#include "joist/model/bytes.h"

namespace joist::internal {

// Knows where each part lies, which the file itself does not say. Errors name the file.
class BlockFile {
 public:
  BlockFile(Disk& disk, std::filesystem::path path) : disk_(disk), path_(std::move(path)) {}

  absl::Status Write(std::vector<std::string> parts);
  absl::Status Sync() const;
  absl::StatusOr<std::string> Read(size_t part) const;

  // A file that cannot be removed now goes with its directory.
  void Remove() const { disk_.Remove(path_).IgnoreError(); }

  void PutIndex(ByteWriter& out) const;
  void GetIndex(ByteReader& in);

  size_t part_count() const { return index_.size(); }
  size_t part_size(size_t part) const { return index_[part].size; }
  uint64_t file_bytes() const { return StartOf(index_.size()); }

 private:
  struct Entry {
    uint64_t size = 0;      // Before compression.
    uint64_t end = 0;       // In the file, where the next part starts.
    uint64_t checksum = 0;  // Of the bytes in the file.
  };

  uint64_t StartOf(size_t part) const { return part == 0 ? 0 : index_[part - 1].end; }
  absl::StatusOr<std::string> Load(size_t part) const;
  absl::Status WriteError(const absl::Status& cause) const;

  Disk& disk_;
  const std::filesystem::path path_;
  std::vector<Entry> index_;
};

}  // namespace joist::internal
