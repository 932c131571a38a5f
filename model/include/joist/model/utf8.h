// Text of unknown origin, made safe for the string fields of a proto.
#pragma once

#include <string>
#include <string_view>

namespace joist::internal {

// Replaces each byte that is not part of a well-formed UTF-8 character with U+FFFD.
std::string ToValidUtf8(std::string_view text);

}  // namespace joist::internal
