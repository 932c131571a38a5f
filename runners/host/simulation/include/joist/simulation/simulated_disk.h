#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "joist/host/disk.h"

namespace joist::internal {

// Files in memory, open to inspection and damage. For use inside a Simulation.
struct SimulatedDisk final : Disk {
  absl::Status Write(const std::filesystem::path& file,
                     std::span<const std::string> pieces) override;
  absl::StatusOr<std::string> Read(const std::filesystem::path& file, uint64_t offset,
                                   size_t size) override;
  absl::Status Remove(const std::filesystem::path& file) override;

  uint64_t used_bytes() const;

  std::map<std::string, std::string> files;  // By path.
  uint64_t capacity = std::numeric_limits<uint64_t>::max();
};

}  // namespace joist::internal
