// How the numbers and dates in a file of records are spelled.
#pragma once

#include <cstdint>

namespace joist {

enum class DecimalMark : uint8_t { kPoint, kComma };

// Of dates such as 01/02/2024.
enum class DateOrder : uint8_t { kDayFirst, kMonthFirst };

}  // namespace joist
