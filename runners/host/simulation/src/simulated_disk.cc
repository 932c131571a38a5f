#include "joist/simulation/simulated_disk.h"

#include <algorithm>

namespace joist::internal {

absl::Status SimulatedDisk::Write(const std::filesystem::path& file,
                                  std::span<const std::string> pieces) {
  files.erase(file.string());
  const uint64_t room = capacity - std::min(capacity, used_bytes());
  std::string& contents = files[file.string()];
  for (const std::string& piece : pieces) contents += piece;
  if (contents.size() <= room) return absl::OkStatus();
  contents.resize(room);
  return absl::ResourceExhaustedError("No space left on device");
}

absl::StatusOr<std::string> SimulatedDisk::Read(const std::filesystem::path& file, uint64_t offset,
                                                size_t size) {
  const auto found = files.find(file.string());
  if (found == files.end()) return absl::FailedPreconditionError("No such file or directory");
  return found->second.substr(std::min<uint64_t>(offset, found->second.size()), size);
}

absl::Status SimulatedDisk::Remove(const std::filesystem::path& file) {
  if (files.erase(file.string()) == 0) {
    return absl::FailedPreconditionError("No such file or directory");
  }
  return absl::OkStatus();
}

uint64_t SimulatedDisk::used_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [path, contents] : files) bytes += contents.size();
  return bytes;
}

}  // namespace joist::internal
