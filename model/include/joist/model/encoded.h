#pragma once

#include <string>

#include "joist/model/bytes.h"
#include "joist/model/coder.h"

namespace joist::internal {

// The bytes that T's coder writes for `value`.
template <typename T>
std::string Encoded(const T& value) {
  ByteWriter out;
  joist::Encode(value, out);
  return out.Release();
}

}  // namespace joist::internal
