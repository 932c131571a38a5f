// The wire formats of timestamps, windows and panes.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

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

inline void PutDouble(ByteWriter& out, double value) {
  out.PutBigEndian(std::bit_cast<uint64_t>(value));
}

inline double GetDouble(ByteReader& in) {
  return std::bit_cast<double>(in.GetBigEndian<uint64_t>());
}

// Fails on a byte other than 0 or 1.
inline bool GetBool(ByteReader& in) {
  const uint8_t byte = in.GetByte();
  if (byte > 1) in.Fail();
  return byte == 1;
}

// The low half of a pane's first byte. The high half says what follows that byte.
inline constexpr uint8_t kPaneFlagsMask = 0x0f;

inline uint8_t FlagsOfPane(const PaneInfo& pane) {
  return static_cast<uint8_t>((pane.is_first ? 1 : 0) | (pane.is_last ? 2 : 0) |
                              static_cast<int>(pane.timing) << 2);
}

inline PaneInfo PaneOfFlags(uint8_t flags) {
  const auto timing = static_cast<PaneInfo::Timing>(flags >> 2 & 3);
  return {.is_first = (flags & 1) != 0,
          .is_last = (flags & 2) != 0,
          .timing = timing,
          .non_speculative_index = timing == PaneInfo::Timing::kEarly ? -1 : 0};
}

void PutPane(ByteWriter& out, const PaneInfo& pane);

// `metadata` is a serialized ElementMetadata, which only the v2 coders may carry.
void PutPaneWithMetadata(ByteWriter& out, const PaneInfo& pane, std::string_view metadata);

struct PaneWithMetadata {
  PaneInfo pane;
  std::optional<std::string_view> metadata;
};

PaneWithMetadata GetPaneWithMetadata(ByteReader& in);

// Also skips the element metadata that may follow a pane.
inline PaneInfo GetPane(ByteReader& in) {
  if (!in.done() && static_cast<uint8_t>(*in.position()) <= kPaneFlagsMask) [[likely]] {
    return PaneOfFlags(in.GetByte());
  }
  return GetPaneWithMetadata(in).pane;
}

// Calls read_block(count) for each run of elements in the iterable at `in`. Otherwise as below.
template <typename ReadBlock>
std::string_view ReadIterableBlocks(ByteReader& in, ReadBlock&& read_block) {
  const auto size = static_cast<int32_t>(in.GetBigEndian<uint32_t>());
  if (size >= 0) {
    read_block(int64_t{size});
    return {};
  }
  if (size != -1) in.Fail();
  while (const auto count = static_cast<int64_t>(in.GetVarint())) {
    if (count < -1) in.Fail();
    if (count < 0) return in.GetBytes();
    read_block(count);
  }
  return {};
}

// The size of the input does not bound the number of elements that take no bytes, so this does.
inline constexpr int64_t kMaxEmptyElements = 1 << 20;

// Calls read_element() once for each element of the iterable at `in`, in either of its encodings:
// counted, or in blocks. Stops when `in` fails. Returns the token under which the rest of a
// state-backed iterable can be read, or nothing.
template <typename ReadElement>
std::string_view ReadIterable(ByteReader& in, ReadElement&& read_element,
                              int64_t max_empty_elements = kMaxEmptyElements) {
  return ReadIterableBlocks(in, [&](int64_t count) {
    for (; count > 0 && in.ok(); --count) {
      const char* const start = in.position();
      read_element();
      if (in.position() == start && --max_empty_elements < 0) in.Fail();
    }
  });
}

}  // namespace joist::internal
