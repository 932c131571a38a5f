// The form in which one part of a block lies on disk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace joist::internal {

// Replaces each part by its zstd frame, where that saves a fifth. The parts of a block are alike,
// so after one that does not shrink, some are left untried.
void CompressParts(std::vector<std::string>& parts);

// The inverse, for a part that had `size` bytes.
absl::StatusOr<std::string> DecompressPart(std::string stored, size_t size);

uint64_t Checksum(std::string_view bytes);

}  // namespace joist::internal
