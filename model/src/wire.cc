#include "joist/model/wire.h"

namespace joist::internal {
namespace {

// The high half of a pane's first byte.
constexpr uint8_t kOneIndex = 0x10;
constexpr uint8_t kTwoIndexes = 0x20;
constexpr uint8_t kIndexesMask = 0x70;
constexpr uint8_t kHasMetadata = 0x80;

void PutPaneMarked(ByteWriter& out, const PaneInfo& pane, uint8_t mark) {
  const uint8_t first = FlagsOfPane(pane) | mark;
  if (pane.timing == PaneInfo::Timing::kUnknown ||
      (pane.index == 0 && pane.non_speculative_index == 0)) {
    out.PutByte(first);
  } else if (pane.timing == PaneInfo::Timing::kEarly || pane.index == pane.non_speculative_index) {
    out.PutByte(first | kOneIndex);
    out.PutVarint(static_cast<uint64_t>(pane.index));
  } else {
    out.PutByte(first | kTwoIndexes);
    out.PutVarint(static_cast<uint64_t>(pane.index));
    out.PutVarint(static_cast<uint64_t>(pane.non_speculative_index));
  }
}

}  // namespace

void PutPane(ByteWriter& out, const PaneInfo& pane) { PutPaneMarked(out, pane, 0); }

void PutPaneWithMetadata(ByteWriter& out, const PaneInfo& pane, std::string_view metadata) {
  PutPaneMarked(out, pane, kHasMetadata);
  out.PutBytes(metadata);
}

PaneWithMetadata GetPaneWithMetadata(ByteReader& in) {
  const uint8_t first = in.GetByte();
  PaneInfo pane = PaneOfFlags(first);
  switch (first & kIndexesMask) {
    case 0:
      break;
    case kOneIndex:
      pane.index = static_cast<int64_t>(in.GetVarint());
      if (pane.timing != PaneInfo::Timing::kEarly) pane.non_speculative_index = pane.index;
      break;
    case kTwoIndexes:
      pane.index = static_cast<int64_t>(in.GetVarint());
      pane.non_speculative_index = static_cast<int64_t>(in.GetVarint());
      break;
    default:
      in.Fail();
  }
  if ((first & kHasMetadata) == 0) return {pane, std::nullopt};
  return {pane, in.GetBytes()};
}

}  // namespace joist::internal
