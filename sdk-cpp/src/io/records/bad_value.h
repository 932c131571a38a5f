#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <absl/strings/escaping.h>

#include "joist/model/utf8.h"

namespace joist::internal {

// What is wrong with one record. The others of its file can still be read.
class BadValue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The start of some input, in quotes and fit for a message.
inline std::string Excerpt(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  return "'" + absl::Utf8SafeCEscape(ToValidUtf8(text.substr(0, kMostBytes))) +
         (text.size() > kMostBytes ? "...'" : "'");
}

}  // namespace joist::internal
