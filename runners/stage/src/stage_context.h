// What a kernel and its bundles know about their stage. Immutable, so any thread may read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/layout.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"
#include "joist/stage/kernel.h"
#include "joist/stage/ordered_store.h"

namespace joist::internal {

// How a running bundle's working memory is shared out.
struct MemoryShares {
  explicit MemoryShares(size_t working_bytes)
      : sorting(working_bytes / 2),
        staging(working_bytes / 4),
        input(working_bytes / 4),
        group(working_bytes / 8) {}

  size_t sorting;
  size_t staging;  // Output that is not yet in the block store.
  size_t input;    // For bundles that hold their input in memory, and so do not sort.
  size_t group;    // The values of one group, or one reply to a state request.
};

struct StageContext {
  static absl::StatusOr<std::shared_ptr<const StageContext>> Make(const Plan& plan, StageId stage,
                                                                  OrderedStore& state,
                                                                  BlockStore& blocks,
                                                                  const KernelOptions& options);

  const Plan& plan;
  const Stage& stage;
  OrderedStore& state;
  BlockStore& blocks;
  MemoryShares memory;

  int parallelism = 1;
  int first_key_group = 0;
  int end_key_group = 0;
  std::optional<uint64_t> shuffle_seed;
  std::function<Timestamp()> sdk_clock;
  BookStore* books = nullptr;  // Bundles may only ask whether it is set.

  std::vector<WindowedValueLayout> side_layouts;
  std::vector<std::optional<WindowedValueLayout>> output_layouts;  // Empty if nothing reads it.
};

// Whether the stage groups all its input at once, when the watermark has reached the end.
inline bool GroupsInOnePass(const Stage& stage) {
  return stage.kind == Stage::Kind::kGrouping && stage.is_bounded;
}

// The layout of `coders`, or an error that names `collection`.
absl::StatusOr<WindowedValueLayout> LayoutOf(const ValueCoders& coders,
                                             std::string_view collection);

// Counts values that came too late for their window.
void CountDroppedLate(const Stage& stage, int64_t count, MetricSet& metrics);

// For bytes that were checked when they were stored, and no longer parse.
absl::Status DamagedDataError();

}  // namespace joist::internal
