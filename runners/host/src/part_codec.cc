#include "part_codec.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "joist/model/check.h"

namespace joist::internal {

void CompressParts(std::vector<std::string>& parts) {
  constexpr int kLevel = -1;  // Skips entropy coding of literals, which costs more than it saves.
  constexpr size_t kSkippedPerTried = 32;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     &ZSTD_freeCCtx);
  JOIST_CHECK(context != nullptr, "out of memory");

  size_t longest = 0;
  for (const std::string& part : parts) longest = std::max(longest, part.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(longest);

  size_t bytes_to_skip = 0;
  for (std::string& part : parts) {
    if (part.size() <= bytes_to_skip) {
      bytes_to_skip -= part.size();
      continue;
    }
    // With less room than the part takes, compression fails unless it saves enough.
    const size_t room = part.size() - 1 - part.size() / 5;
    const size_t size =
        ZSTD_compressCCtx(context.get(), frame.get(), room, part.data(), part.size(), kLevel);
    const bool has_shrunk = ZSTD_isError(size) == 0;
    bytes_to_skip = has_shrunk ? 0 : kSkippedPerTried * part.size();
    if (has_shrunk) part.assign(frame.get(), size);
  }
}

absl::StatusOr<std::string> DecompressPart(std::string stored, size_t size) {
  if (stored.size() == size) return stored;
  // Before any memory is taken. At best, four bytes of a frame stand for one whole zstd block.
  if (size / (ZSTD_BLOCKSIZE_MAX / 4) > stored.size() ||
      ZSTD_getFrameContentSize(stored.data(), stored.size()) != size) {
    return absl::DataLossError("it does not have the size that was recorded");
  }
  std::string part(size, '\0');
  if (ZSTD_decompress(part.data(), size, stored.data(), stored.size()) != size) {
    return absl::DataLossError("it does not decompress");
  }
  return part;
}

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace joist::internal
