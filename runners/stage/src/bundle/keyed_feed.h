#pragma once

#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "bundle/feed.h"
#include "keyed/deduplicating_step.h"
#include "stage_context.h"

namespace joist::internal {

// What the kernel hands to one bundle of a stage that keeps state by key.
struct KeyedWork {
  std::vector<int> key_groups;  // Ascending.
  std::vector<Slice> input;     // Whole pages, by key group and then in order of arrival.
  Timestamp input_watermark;
  Timestamp output_watermark;
  Timestamp now;
  std::shared_ptr<IdSummaries> ids;  // For a stage that de-duplicates.
};

// Runs the stage's KeyedStep. `context` and `sdk` must outlive the feed.
absl::StatusOr<std::unique_ptr<Feed>> MakeKeyedFeed(const StageContext& context,
                                                    std::shared_ptr<const KeyedWork> work,
                                                    SdkCaller& sdk);

}  // namespace joist::internal
