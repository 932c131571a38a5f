// Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, (12), 1e-3.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "joist/internal/record_format.h"

namespace joist::internal {

// What is known about the decimal mark of a file.
enum class MarkRule : uint8_t {
  kPoint,
  kComma,
  kEither,         // 1.5 and 1,5 are read, but neither 1.500 nor 1,500.
  kProbablyPoint,  // 1.5 and 1.500 are read, but neither 1,5 nor 1,500.
};

MarkRule RuleFor(DecimalMark mark);

// The decimal mark, if `text` is a number with only one of the two.
std::optional<DecimalMark> MarkShownBy(std::string_view text);

// These throw BadValue.
int64_t ParseInteger(std::string_view text, MarkRule rule);
double ParseDouble(std::string_view text, MarkRule rule);
float ParseFloat(std::string_view text, MarkRule rule);

}  // namespace joist::internal
