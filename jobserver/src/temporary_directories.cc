#include "temporary_directories.h"

#include <filesystem>
#include <system_error>

#include "durable/synced_files.h"
#include "joist/model/urns.h"

namespace joist::internal {

absl::Status RemoveTemporaryDirectories(const std::vector<std::string>& directories) {
  absl::Status status;
  for (const std::filesystem::path directory : directories) {
    // The path comes from the client. A mistake there must not remove somebody's data.
    const std::string name = directory.filename();
    if (!directory.is_absolute() || !name.starts_with(urn::kTemporaryDirectoryPrefix)) continue;
    std::error_code error;
    if (!std::filesystem::is_directory(directory, error)) continue;
    std::filesystem::remove_all(directory, error);
    status.Update(FileStatus("remove", directory, error));
  }
  return status;
}

}  // namespace joist::internal
