#pragma once

#include <cstdint>
#include <string>

namespace joist::internal {

// How the bytes of a file become lines.
struct TextOptions {
  std::string encoding;  // Of a file with no byte order mark, as iconv names it. Empty for UTF-8.
  int64_t max_line_bytes = int64_t{64} << 20;
};

}  // namespace joist::internal
