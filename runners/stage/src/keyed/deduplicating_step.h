#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "keyed/id_filter.h"
#include "keyed/keyed_step.h"

namespace joist::internal {

// What is known of one key group's stored ids without reading them. It lasts from bundle to bundle,
// is never stored, and stays true whether an attempt commits or not. Only the attempt that owns the
// key group may use it.
struct IdSummary {
  explicit IdSummary(size_t filter_bytes) : filter(filter_bytes) {}

  IdFilter filter;
  Timestamp earliest_expiry = Timestamp::Min();  // No stored id expires before this.
};

using IdSummaries = std::vector<IdSummary>;  // By key group.

// Yields the first value of each key and window, as Stage::deduplicates_for describes.
absl::StatusOr<std::unique_ptr<KeyedStep>> MakeDeduplicatingStep(
    KeyedContext context, std::shared_ptr<IdSummaries> summaries);

}  // namespace joist::internal
