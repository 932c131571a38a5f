// An interval window on its own, as state requests and stored keys name it.
#pragma once

#include <string>
#include <string_view>

#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "joist/model/wire.h"

namespace joist::internal {

inline std::string EncodeWindow(const IntervalWindow& window) {
  ByteWriter out;
  PutIntervalWindow(out, window);
  return out.Release();
}

// Requires that `bytes` have been checked to be one interval window.
inline IntervalWindow DecodeWindow(std::string_view bytes) {
  ByteReader in(bytes);
  return GetIntervalWindow(in);
}

}  // namespace joist::internal
