#include "joist/model/utf8.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

// The last place at or before `offset` where a character starts. Malformed text may have none near.
size_t CharacterStart(std::string_view text, size_t offset) {
  const size_t earliest = offset < 3 ? 0 : offset - 3;
  while (offset > earliest && (static_cast<uint8_t>(text[offset]) & 0xc0) == 0x80) --offset;
  return offset;
}

}  // namespace

Utf8Character FirstCharacter(std::string_view text) {
  constexpr std::array<uint32_t, 5> kSmallestByLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};

  uint32_t code_point = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if ((byte & 0xc0) != 0x80) return {};
    code_point = code_point << 6 | (byte & 0x3fU);
  }
  const bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
  if (is_surrogate || code_point < kSmallestByLength[length] || code_point > 0x10ffff) return {};
  return {code_point, length};
}

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = FirstCharacter(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const size_t length = FirstCharacter(text).length;
    valid += length == 0 ? "\xef\xbf\xbd" : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return valid;
}

std::string Shorten(std::string_view text, size_t kept_bytes) {
  if (text.size() <= kept_bytes) return std::string(text);
  const size_t head_end = CharacterStart(text, kept_bytes / 2);
  const size_t tail_start = CharacterStart(text, text.size() - kept_bytes / 2);
  return Format("{} [...] {}", text.substr(0, head_end), text.substr(tail_start));
}

}  // namespace joist::internal
