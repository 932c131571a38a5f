#pragma once

#include <cstddef>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/layout.h"
#include "joist/stage/commit_record.h"
#include "joist/stage/transaction.h"
#include "stage_context.h"

namespace joist::internal {

// Asks the SDK which window of each of `side_inputs` the values of `blocks` read, and returns the
// values in one block for each answer. `layout` is that of the stage's input.
absl::StatusOr<std::vector<WaitingBlock>> DivideBySideWindows(
    const StageContext& context, const WindowedValueLayout& layout,
    const std::vector<size_t>& side_inputs, const std::vector<Block>& blocks, SdkCaller& sdk);

}  // namespace joist::internal
