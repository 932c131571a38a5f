// Reads the compact values that joist/model/compact_values.h describes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "stage_context.h"
#include "storage/pages.h"

namespace joist::internal {

// As ForEachValue(), for a page of a stage's main input in either form. A view may lack its
// `bytes`.
template <typename Visit>
absl::Status ForEachInputValue(const Stage& stage, const Page& page,
                               const WindowedValueLayout& layout, const Visit& visit) {
  if (!GroupsInOnePass(stage)) return ForEachValue(page, layout, visit);
  JOIST_ASSIGN_OR_RETURN(const PinnedBytes pinned, page.Read());
  if (pinned.bytes.starts_with('\0')) return DamagedDataError();  // No header to repeat.
  WindowedValueView value;
  for (ByteReader in(pinned.bytes); !in.done();) {
    if (in.GetByte() != 0) layout.ReadHeader(in, value);
    layout.ReadElement(in, value);
    if (!in.ok()) return DamagedDataError();
    JOIST_RETURN_IF_ERROR(visit(value));
  }
  return absl::OkStatus();
}

template <typename Visit>
absl::Status ForEachInputValue(const Stage& stage, const std::vector<Block>& blocks,
                               const WindowedValueLayout& layout, const Visit& visit) {
  for (const Block& block : blocks) {
    for (const Page& page : PagesOf(block)) {
      JOIST_RETURN_IF_ERROR(ForEachInputValue(stage, page, layout, visit));
    }
  }
  return absl::OkStatus();
}

// The same as whole windowed values, or nothing if they are malformed.
std::optional<std::string> ExpandCompactValues(std::string_view values,
                                               const WindowedValueLayout& layout);

}  // namespace joist::internal
