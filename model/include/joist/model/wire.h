// The wire formats of timestamps, windows and panes.
#pragma once

#include <cstdint>

#include "joist/model/bytes.h"
#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist::internal {

inline constexpr uint64_t kSignBit = uint64_t{1} << 63;

// The sign bit is flipped, so encoded timestamps sort in time order.
inline void PutTimestamp(ByteWriter& out, Timestamp time) {
  out.PutBigEndian(static_cast<uint64_t>(time.millis()) ^ kSignBit);
}

inline Timestamp GetTimestamp(ByteReader& in) {
  return Timestamp::FromMillis(static_cast<int64_t>(in.GetBigEndian<uint64_t>() ^ kSignBit));
}

inline void PutIntervalWindow(ByteWriter& out, const IntervalWindow& window) {
  PutTimestamp(out, window.end);
  out.PutVarint(static_cast<uint64_t>((window.end - window.start).count()));
}

inline IntervalWindow GetIntervalWindow(ByteReader& in) {
  const Timestamp end = GetTimestamp(in);
  return {end - Duration(static_cast<int64_t>(in.GetVarint())), end};
}

void PutPane(ByteWriter& out, const PaneInfo& pane);

// Also skips the element metadata that may follow a pane.
PaneInfo GetPane(ByteReader& in);

// Calls read_element() once for each element of the iterable at `in`, in either of its encodings:
// counted, or in blocks. Stops when `in` fails. Returns the token under which the rest of a
// state-backed iterable can be read, or nothing.
template <typename ReadElement>
std::string_view ReadIterable(ByteReader& in, ReadElement&& read_element) {
  const auto read_block = [&](int64_t count) {
    for (; count > 0 && in.ok(); --count) read_element();
  };
  const auto size = static_cast<int32_t>(in.GetBigEndian<uint32_t>());
  if (size >= 0) {
    read_block(size);
    return {};
  }
  while (const auto count = static_cast<int64_t>(in.GetVarint())) {
    if (count < 0) return in.GetBytes();
    read_block(count);
  }
  return {};
}

}  // namespace joist::internal
