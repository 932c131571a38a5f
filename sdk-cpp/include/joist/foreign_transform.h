// Names a transform of another program, and configures it. External() applies one.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/internal/foreign_call.h"

namespace joist {

class ForeignTransform;

// Named values, each of a type that a row's field can have:
//
//   Arguments().Set("file_pattern", path).Set("as_rows", true)
class Arguments {
 public:
  // Replaces an earlier value of the same name.
  template <typename T>
  Arguments& Set(const std::string& name, const T& value) {
    static_assert(!internal::kIsOptional<T>, "To pass a null, leave the argument out.");
    if constexpr (std::is_convertible_v<T, std::string_view> && !std::is_same_v<T, std::string>) {
      return Set(name, std::string(value));
    } else {
      std::erase_if(values_, [&](const auto& earlier) { return earlier.type.name == name; });
      values_.push_back(internal::Argument::Of(name, value));
      return *this;
    }
  }

 private:
  friend class ForeignTransform;

  std::vector<internal::Argument> values_;
};

// A Python class or function that makes a PTransform, by its fully qualified name. The arguments
// are passed as keywords.
ForeignTransform PythonTransform(std::string name, Arguments arguments = {});

// A schema transform. The arguments are fitted by name to the schema that its service publishes.
ForeignTransform SchemaTransform(std::string identifier, Arguments arguments = {});

// A transform that its service knows by a URN, and configures from a row.
ForeignTransform UrnTransform(std::string urn, Arguments arguments = {});

// As above, for one whose payload has a format of its own.
ForeignTransform UrnTransform(std::string urn, Bytes payload);

// Made by the functions above.
class ForeignTransform {
 private:
  using Kind = internal::ForeignCall::Kind;

  template <typename... Out>
  friend class External;
  friend ForeignTransform PythonTransform(std::string name, Arguments arguments);
  friend ForeignTransform SchemaTransform(std::string identifier, Arguments arguments);
  friend ForeignTransform UrnTransform(std::string urn, Arguments arguments);
  friend ForeignTransform UrnTransform(std::string urn, Bytes payload);

  ForeignTransform(Kind kind, std::string name, Arguments arguments, std::string payload = "")
      : call_{kind, std::move(name), std::move(arguments.values_), std::move(payload)} {}

  internal::ForeignCall call_;
};

}  // namespace joist
