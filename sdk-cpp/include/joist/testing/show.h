// Elements as text, which assertions both compare and print.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "joist/harness/iterable.h"
#include "joist/model/coder.h"
#include "joist/model/encoded.h"

namespace joist::internal {

std::string ShowNumber(double number);
std::string ShowText(std::string_view text);
std::string ShowList(char open, const std::vector<std::string>& items, char close);

template <typename T>
inline constexpr bool kIsUnordered = requires { typename T::hasher; };
template <typename T>
inline constexpr bool kIsUnordered<Iterable<T>> = true;

template <typename T>
std::string ShowValue(const T& value);

template <typename Items>
std::vector<std::string> ShowEach(const Items& items) {
  std::vector<std::string> shown;
  for (const auto& item : items) shown.push_back(ShowValue(item));
  return shown;
}

template <typename T>
std::string ShowEncoded(const T& value) {
  return ShortTypeName(typeid(T)) + ShowText(Encoded(value));
}

// Two values have the same text if they are equal. Groups and hashed containers are sorted for
// that, and a type that only its coder can see into appears as its bytes.
template <typename T>
std::string ShowValue(const T& value) {
  if constexpr (HasUserCoder<T>) {
    return ShowEncoded(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<int64_t>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return ShowNumber(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return ShowText(value);
  } else if constexpr (requires { std::begin(value); }) {
    std::vector<std::string> items = ShowEach(value);
    if constexpr (kIsUnordered<T>) std::sort(items.begin(), items.end());
    return ShowList('[', items, ']');
  } else if constexpr (requires { value.value_or(*value); }) {
    return value.has_value() ? ShowList('{', {ShowValue(*value)}, '}') : "nullopt";
  } else if constexpr (TupleLike<T> || (std::is_aggregate_v<T> && !std::is_empty_v<T>)) {
    const auto show = [](const auto&... field) {
      return ShowList('(', {ShowValue(field)...}, ')');
    };
    return std::apply(show, FieldsOf(value));
  } else if constexpr (requires { value.ShortDebugString(); }) {
    return ShowList('{', {value.ShortDebugString()}, '}');
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    return std::to_string(value.millis());
  } else {
    return ShowEncoded(value);
  }
}

}  // namespace joist::internal
