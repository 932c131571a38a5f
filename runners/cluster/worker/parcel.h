// What one task sends to another, through the engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "joist/plan/plan.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {

// How far a task has come. Nothing here ever goes back, so hearing it twice does no harm.
struct TaskProgress {
  friend bool operator==(const TaskProgress&, const TaskProgress&) = default;

  StageId stage = 0;
  int partition = 0;
  Timestamp watermark = Timestamp::Min();  // Of all that it sends to this input.

  // The rest is for jobs with a TestStream.
  Timestamp test_clock = Timestamp::Min();
  int64_t round = -1;         // It has done all that this round gave it to do.
  bool is_exhausted = false;  // No event of a script, and no timer on the test clock, is left.
};

// Holds a block, or the progress that follows the sender's earlier blocks.
struct Parcel {
  std::optional<size_t> side_input;
  std::optional<Block> block;
  std::optional<TaskProgress> progress;
};

auto Fields(SameStruct<TaskProgress> auto& progress) {
  return std::tie(progress.stage, progress.partition, progress.watermark, progress.test_clock,
                  progress.round, progress.is_exhausted);
}
auto Fields(SameStruct<Parcel> auto& parcel) {
  return std::tie(parcel.side_input, parcel.block, parcel.progress);
}

}  // namespace joist::internal
