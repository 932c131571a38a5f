#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include <absl/strings/ascii.h>

namespace joist::internal {

inline constexpr std::string_view kNoBreakSpace = "\u00a0";
inline constexpr std::string_view kNarrowNoBreakSpace = "\u202f";

// For ASCII letters.
inline bool SameButForCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, absl::ascii_tolower, absl::ascii_tolower);
}

// Takes tokens off the front of a text. A copy is a point to go back to.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  // In either case.
  bool Take(std::string_view token) {
    if (!SameButForCase(rest_.substr(0, token.size()), token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool TakeAny(std::initializer_list<std::string_view> tokens) {
    return std::ranges::any_of(tokens, [this](std::string_view token) { return Take(token); });
  }

  bool TakeSpace() { return TakeAny({" ", kNoBreakSpace, kNarrowNoBreakSpace}); }

  std::string_view TakeDigits() { return TakeWhile(absl::ascii_isdigit); }
  std::string_view TakeLetters() { return TakeWhile(absl::ascii_isalpha); }

 private:
  std::string_view TakeWhile(bool (*belongs)(unsigned char)) {
    const std::string_view run(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(run.size());
    return run;
  }

  std::string_view rest_;
};

}  // namespace joist::internal
