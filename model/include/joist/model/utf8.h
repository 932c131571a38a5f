// Text of unknown origin: checked, or made safe for the string fields of a proto.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace joist::internal {

struct Utf8Character {
  uint32_t code_point = 0;
  size_t length = 0;  // In bytes, or 0 if it is malformed.
};

// Requires that `text` is not empty.
Utf8Character FirstCharacter(std::string_view text);

bool IsValidUtf8(std::string_view text);

// Replaces each byte that is not part of a well-formed UTF-8 character with U+FFFD.
std::string ToValidUtf8(std::string_view text);

// Cuts whole characters out of the middle of a long message, since the context comes first and a
// stack trace names its cause last. Requires that `kept_bytes` is at least 2.
std::string Shorten(std::string_view text, size_t kept_bytes);

}  // namespace joist::internal
