#include "joist/model/coder.h"

#include <boost/core/demangle.hpp>

namespace joist::internal {

CoderSpec ProductSpec(std::vector<CoderSpec> components) {
  CoderSpec rest = std::move(components.back());
  for (size_t i = components.size() - 1; i-- > 0;) {
    rest = {.urn = urn::kKvCoder, .components = {std::move(components[i]), std::move(rest)}};
  }
  return rest;
}

CoderSpec UserCoderSpec(const std::type_info& type) {
  const CoderSpec body{.urn = "joist:coder:user:v1", .payload = ShortTypeName(type)};
  return {.urn = urn::kLengthPrefixCoder, .components = {body}};
}

std::string ShortTypeName(const std::type_info& type) {
  // Keeps the last component that stands outside all brackets: a::b<c::d>::e<f> gives e.
  std::string name;
  int depth = 0;
  for (const char c : boost::core::demangle(type.name())) {
    if (c == '<' || c == '(' || c == '{' || c == '[') {
      ++depth;
    } else if (c == '>' || c == ')' || c == '}' || c == ']') {
      --depth;
    } else if (depth == 0 && c == ':') {
      name.clear();
    } else if (depth == 0) {
      name += c;
    }
  }
  return name;
}

}  // namespace joist::internal
