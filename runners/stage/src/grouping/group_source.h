// Groups bounded input in one pass. Whatever the trigger, each key and window gets a single pane,
// which is first, last and on time: the model lets all input arrive before any trigger is asked.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "bundle/slice_feed.h"
#include "joist/model/layout.h"
#include "joist/stage/block.h"
#include "joist/stage/transaction.h"
#include "stage_context.h"

namespace joist::internal {

// All the input of one key group, in order of arrival.
struct KeyGroupPages {
  std::vector<Page> pages;
  uint64_t bytes = 0;
};

using PagesByKeyGroup = std::map<int, std::shared_ptr<const KeyGroupPages>>;

// Reads slices of key groups. `context` and `sdk` must outlive the source.
std::unique_ptr<SliceSource> MakeGroupSource(const StageContext& context,
                                             WindowedValueLayout layout, PagesByKeyGroup inputs,
                                             SdkCaller& sdk);

}  // namespace joist::internal
