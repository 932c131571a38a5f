// Reads the fields of a line in which commas separate them and nothing is quoted.
#pragma once

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <joist/joist.h>

// Each method takes the next field, and throws if the line has no such field.
class Fields {
 public:
  explicit Fields(std::string_view line) : line_(line) {}

  std::string_view Text() {
    const std::string_view rest = Rest();
    const std::string_view field = rest.substr(0, rest.find(','));
    next_ += field.size() + 1;
    return field;
  }

  Fields& Skip(int count = 1) {
    for (int i = 0; i < count; ++i) Text();
    return *this;
  }

  int64_t Number() {
    const std::string_view rest = Rest();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    if (error != std::errc() || (end != rest.end() && *end != ',')) Fail("not a number", Text());
    next_ += end - rest.begin() + 1;
    return number;
  }

  // The field is in milliseconds since 1970.
  joist::Timestamp Time() { return joist::Timestamp::FromMillis(Number()); }

 private:
  std::string_view Rest() const {
    if (next_ > line_.size()) Fail("too few fields", line_);
    return line_.substr(next_);
  }

  [[noreturn]] static void Fail(const char* problem, std::string_view text) {
    throw std::invalid_argument(std::string(problem) + ": '" + std::string(text) + "'");
  }

  std::string_view line_;
  size_t next_ = 0;
};
