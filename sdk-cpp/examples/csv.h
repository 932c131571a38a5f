// Reads the fields of a line in which commas separate them and nothing is quoted.
#pragma once

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <joist/joist.h>

inline std::string_view Field(std::string_view line, int index) {
  size_t start = 0;
  for (int i = 0; i < index; ++i) {
    start = line.find(',', start) + 1;
    if (start == 0) throw std::invalid_argument("too few fields: '" + std::string(line) + "'");
  }
  return line.substr(start, line.find(',', start) - start);
}

inline int64_t NumberField(std::string_view line, int index) {
  const std::string_view field = Field(line, index);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error != std::errc() || end != field.data() + field.size()) {
    throw std::invalid_argument("not a number: '" + std::string(field) + "'");
  }
  return number;
}

// The field is in milliseconds since 1970.
inline joist::Timestamp TimeField(std::string_view line, int index) {
  return joist::Timestamp::FromMillis(NumberField(line, index));
}
