// fmt::format, with its machinery compiled once instead of in every file.
#pragma once

#include <string>

#include <absl/strings/string_view.h>
#include <fmt/format.h>

namespace joist::internal {

std::string VFormat(fmt::string_view format, fmt::format_args args);

template <typename... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {
  return VFormat(format, fmt::make_format_args(args...));
}

}  // namespace joist::internal

#ifndef ABSL_USES_STD_STRING_VIEW
template <>
struct fmt::formatter<absl::string_view> : formatter<string_view> {
  auto format(absl::string_view text, format_context& context) const {
    return formatter<string_view>::format({text.data(), text.size()}, context);
  }
};
#endif
