// The check that an artifact arrived as it was declared.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/status.h>

namespace joist::internal {

// kDataLoss unless `file` has the hexadecimal digest `sha256`. An empty digest promises nothing.
absl::Status CheckArtifactDigest(const std::filesystem::path& file, const std::string& sha256);

}  // namespace joist::internal
