// Names a transform of another program, and configures it. External() applies one.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/model/row_coder.h"

namespace joist {

// Named values, each of a type that a row's field can have:
//
//   Arguments().Set("file_pattern", path).Set("as_rows", true)
class Arguments {
 public:
  struct Field {
    internal::RowType type;
    std::string encoded;
  };

  // Replaces an earlier value of the same name.
  template <typename T>
  Arguments& Set(const std::string& name, const T& value) {
    static_assert(!internal::kIsOptional<T>, "To pass a null, leave the argument out.");
    if constexpr (std::is_convertible_v<T, std::string_view> && !std::is_same_v<T, std::string>) {
      return Set(name, std::string(value));
    } else {
      ByteWriter out;
      internal::FieldCodec<T>::Encode(value, out);
      std::erase_if(fields_, [&](const Field& field) { return field.type.name == name; });
      fields_.push_back({internal::FieldCodec<T>::Type(), out.Release()});
      fields_.back().type.name = name;
      return *this;
    }
  }

  const std::vector<Field>& fields() const { return fields_; }

 private:
  std::vector<Field> fields_;
};

// Made by the functions below.
struct ForeignTransform {
  enum class Kind : uint8_t { kPython, kSchema, kConfigured, kRaw };

  Kind kind = Kind::kRaw;
  std::string name;
  Arguments arguments;
  std::string payload;
};

// A Python class or function that makes a PTransform, by its fully qualified name. The arguments
// are passed as keywords.
inline ForeignTransform PythonTransform(std::string name, Arguments arguments = {}) {
  return {ForeignTransform::Kind::kPython, std::move(name), std::move(arguments)};
}

// A schema transform. The arguments are fitted by name to the schema that its service publishes.
inline ForeignTransform SchemaTransform(std::string identifier, Arguments arguments = {}) {
  return {ForeignTransform::Kind::kSchema, std::move(identifier), std::move(arguments)};
}

// A transform that its service knows by a URN, and configures from a row.
inline ForeignTransform UrnTransform(std::string urn, Arguments arguments = {}) {
  return {ForeignTransform::Kind::kConfigured, std::move(urn), std::move(arguments)};
}

// As above, for one whose payload has a format of its own.
inline ForeignTransform UrnTransform(std::string urn, Bytes payload) {
  return {ForeignTransform::Kind::kRaw, std::move(urn), {}, std::move(payload.data)};
}

}  // namespace joist
