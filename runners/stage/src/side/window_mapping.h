#pragma once

#include <cstddef>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/layout.h"
#include "joist/stage/commit_record.h"
#include "joist/stage/transaction.h"
#include "side/side_horizon.h"
#include "stage_context.h"

namespace joist::internal {

// Asks the SDK which window of each of `side_inputs` the values of `blocks` read, and returns the
// values in one block for each answer. `layout` is that of the stage's input.
// The result is in the record's `waiting`. Values that read what `cutoffs` has freed are dropped.
absl::StatusOr<CommitRecord> DivideBySideWindows(const StageContext& context,
                                                 const WindowedValueLayout& layout,
                                                 const std::vector<size_t>& side_inputs,
                                                 const std::vector<SideCutoff>& cutoffs,
                                                 const std::vector<Block>& blocks, SdkCaller& sdk);

}  // namespace joist::internal
