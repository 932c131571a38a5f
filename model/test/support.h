// Shorthand for the model's tests.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "catch.h"
#include "joist/model/coder_spec.h"
#include "joist/model/value.h"

namespace joist::internal {

using test::HasText;

// Spaces between the digits are ignored.
std::string Hex(std::string_view digits);

// Differs for any two values that differ, 0.0 and -0.0 included, and is the same for every NaN.
std::string Show(const Value& value);

inline CoderSpec Coder(const char* urn, std::vector<CoderSpec> components = {}) {
  return {.urn = urn, .components = std::move(components)};
}

inline Value Int(int64_t number) { return {number}; }
inline Value Text(std::string text) { return {std::move(text)}; }
inline Value Millis(int64_t millis) { return {Timestamp::FromMillis(millis)}; }
inline Value ListOf(std::initializer_list<Value> items) { return {Value::List(items)}; }

// Fails the test on an error.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  if (!result.ok()) FAIL(result.status().ToString());
  return *std::move(result);
}

// Empty on success.
template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return std::string(result.status().message());
}

}  // namespace joist::internal
