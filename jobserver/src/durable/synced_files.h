// Files that have to outlive a loss of power.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace joist::internal {

// "Cannot ACTION PATH: CAUSE.", as kResourceExhausted if the disk is full. OK if there is no error.
absl::Status FileStatus(std::string_view action, const std::filesystem::path& path,
                        const std::error_code& error);

// Writes a file's contents, or a directory's names, through to the disk.
absl::Status SyncPath(const std::filesystem::path& path);

// Syncs a directory, all that it holds, and its name in its parent.
absl::Status SyncTree(const std::filesystem::path& directory);

// Creates a directory that only this user can enter, unless it exists, and syncs its name.
absl::Status CreatePrivateDirectory(const std::filesystem::path& directory);

absl::StatusOr<uint64_t> ChecksumOfFile(const std::filesystem::path& file);

}  // namespace joist::internal
