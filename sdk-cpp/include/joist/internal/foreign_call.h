// What a ForeignTransform holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/row_coder.h"

namespace joist::internal {

// A named value, as a field of a row.
struct Argument {
  template <typename T>
  static Argument Of(const std::string& name, const T& value) {
    ByteWriter out;
    FieldCodec<T>::Encode(value, out);
    Argument argument{FieldCodec<T>::Type(), out.Release()};
    argument.type.name = name;
    return argument;
  }

  RowType type;
  std::string encoded;
};

struct ForeignCall {
  enum class Kind : uint8_t { kPython, kSchema, kConfigured, kRaw };

  Kind kind = Kind::kRaw;
  std::string name;
  std::vector<Argument> arguments;
  std::string payload;  // For kRaw, in place of arguments.
};

}  // namespace joist::internal
