#pragma once

#include <absl/status/status.h>

#include "joist/model/layout.h"
#include "joist/plan/plan.h"
#include "joist/stage/transaction.h"
#include "sorting/sorter.h"

namespace joist::internal {

// Adds each segment of `unmerged`, whose subkey is its window, to `merged`, under the window that
// the stage's merge_windows program puts it in. Only the windows of one key need to fit in memory.
absl::Status MergeWindowsBySdk(const Stage& stage, const WindowLayout& layout, SdkCaller& sdk,
                               const Sorter& unmerged, Sorter& merged);

}  // namespace joist::internal
