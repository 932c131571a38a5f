// The kernel's books on its main input. There is one implementation for each kind of stage.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "bundle/feed.h"
#include "joist/model/time.h"
#include "joist/stage/block.h"
#include "joist/stage/commit_record.h"
#include "stage_context.h"

namespace joist::internal {

// Unfinished work, which the output watermark may not pass.
struct Hold {
  // Max() says that nothing more will come, so no unfinished work may let a watermark reach it.
  Timestamp limit() const { return std::min(time, Timestamp::Max() - Duration(1)); }

  Timestamp time;
  std::string_view reason;  // Completes "is held by".
};

inline std::optional<Hold> Earlier(std::optional<Hold> a, std::optional<Hold> b) {
  return !a || (b && b->time < a->time) ? b : a;
}

inline Timestamp HeldBack(Timestamp watermark, std::optional<Hold> hold) {
  return hold ? std::min(watermark, hold->limit()) : watermark;
}

// Not thread-safe, and never touches the data.
class MainInput {
 public:
  virtual ~MainInput() = default;

  // Takes over the books of an earlier kernel, if there are any. Comes before all other calls.
  virtual absl::Status Restore() = 0;

  virtual void Add(const Block& block) = 0;

  // Called after every event. No block that is on time will arrive before `upstream`.
  virtual void Advance(Timestamp upstream, Timestamp now) = 0;

  // For residuals that wait, and for those that the running bundles will leave.
  virtual void CutDelaysShort() {}

  virtual bool has_ready_work() const = 0;

  // Takes input for a bundle. Requires has_ready_work().
  virtual FeedFactory Start(BundleId id, Timestamp output_watermark) = 0;

  // For a bundle that Start() made and that has not ended.
  virtual absl::Status Commit(const CommitRecord& record) = 0;

  // Empty if no work is left, unless more input comes.
  virtual std::optional<Hold> hold() const = 0;

  // When the clock alone will make work ready, or Max().
  virtual Timestamp wake_time() const = 0;

  virtual uint64_t backlog_bytes() const = 0;
};

// For stages that take their input in any order. `layout` is that of the stage's input.
std::unique_ptr<MainInput> MakeElementInput(std::shared_ptr<const StageContext> context,
                                            WindowedValueLayout layout);

// For stages that GroupsInOnePass().
std::unique_ptr<MainInput> MakeGroupedInput(std::shared_ptr<const StageContext> context,
                                            WindowedValueLayout layout);

// For the other keyed stages, which keep state between bundles.
std::unique_ptr<MainInput> MakeKeyedInput(std::shared_ptr<const StageContext> context);

// The slice of all the values in one part of a block.
inline Slice WholePart(const Block& block, size_t part) {
  return {.page = {block.data, part},
          .page_values = block.counts[part],
          .end = block.counts[part],
          .bytes = block.data->part_size(part),
          .hold = block.min_timestamp};
}

}  // namespace joist::internal
