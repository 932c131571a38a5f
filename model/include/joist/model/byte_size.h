// Sizes as people write them.
#pragma once

#include <cstdint>
#include <string_view>

#include <absl/status/statusor.h>

namespace joist::internal {

// Reads a size such as "512MiB", "1.5GB" or "4096", in any case. KiB, MiB, GiB and TiB count in
// powers of 1024, as do K, M, G and T. KB, MB, GB and TB count in powers of 1000.
absl::StatusOr<uint64_t> ParseByteSize(std::string_view text);

}  // namespace joist::internal
