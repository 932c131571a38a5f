#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace joist::internal {

// Unlike nlohmann::json, it keeps repeated keys, and all digits of a number.
struct JsonNode {
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string key;   // Of a member of an object.
  std::string text;  // Of a bool, a number or a string.
  std::vector<JsonNode> children;
};

// Both throw BadValue.
JsonNode ParseJsonLine(std::string_view line);
std::string QuoteAsJson(const std::string& text);

}  // namespace joist::internal
