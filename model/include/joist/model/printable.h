// Text and numbers, as people read them on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace joist::internal {

// Spells out, as in `\x1b`, whatever a terminal would obey and not show: control characters and
// changes of direction. Keeps newlines and tabs. `text` may be any bytes.
std::string Printable(std::string_view text);

// The same, but also spells out newlines and tabs.
std::string PrintableLine(std::string_view text);

// "1 bundle", "1,204 bundles".
std::string CountOf(int64_t count, std::string_view noun);

// "512 B", "1.5 MiB", "64 MiB".
std::string SizeOf(uint64_t bytes);

}  // namespace joist::internal
