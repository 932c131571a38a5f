// Sorts the values of a side input by window and key.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/plan/plan.h"
#include "joist/stage/commit_record.h"
#include "side/side_view.h"
#include "sorting/segment.h"
#include "stage_context.h"

namespace joist::internal {

// Whether the side input has something to show before the watermark has passed its window.
bool FiresEarly(const SideInput& side);

// The key of a segment on a page of a multimap side input.
std::string_view MapKeyOf(const SideInput& side, const Segment& segment);

// Returns each window that `blocks` add to, with what `known` already holds of it.
absl::StatusOr<std::vector<SideWindow>> IndexSideInput(const StageContext& context,
                                                       size_t side_input, const SideView& known,
                                                       const std::vector<Block>& blocks);

}  // namespace joist::internal
