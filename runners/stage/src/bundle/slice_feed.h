// Feeds a list of slices, and turns a harness's splits and residuals into slices again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "bundle/feed.h"
#include "joist/model/bytes.h"
#include "joist/model/layout.h"
#include "stage_context.h"

namespace joist::internal {

// Input is sent in pieces of about this size.
inline constexpr size_t kChunkBytes = size_t{256} << 10;

// A cursor over the windowed values of one slice.
class SliceReader {
 public:
  virtual ~SliceReader() = default;

  // Appends up to `limit` values, and may stop sooner once `out` holds kChunkBytes. Returns how
  // many: zero only at the end.
  virtual absl::StatusOr<int64_t> Read(int64_t limit, ByteWriter& out) = 0;
};

// Where one attempt's slices get their values.
class SliceSource {
 public:
  virtual ~SliceSource() = default;

  // The source outlives the reader.
  virtual absl::StatusOr<std::unique_ptr<SliceReader>> Open(const Slice& slice) = 0;

  // Whether another bundle could start in the middle of `slice` at a small cost. Thread-safe.
  virtual bool IsWorthSplitting(const Slice& /*slice*/) const { return true; }

  // Called alongside the other methods.
  virtual absl::StatusOr<StatePage> OnState(const StateRequest& /*request*/) {
    return absl::InvalidArgumentError("A worker asked for state in a stage that keeps none.");
  }
};

// Reads slices of pages.
std::unique_ptr<SliceSource> MakePageSource(WindowedValueLayout layout);

// `context` must outlive the feed. `layout` is that of the stage's input.
std::unique_ptr<Feed> MakeSliceFeed(const StageContext& context, WindowedValueLayout layout,
                                    std::vector<Slice> slices, std::unique_ptr<SliceSource> source);

// The values [begin, end) of `slice`, counted from its start. The slice must not have an open end.
Slice SubSlice(const Slice& slice, int64_t begin, int64_t end);

}  // namespace joist::internal
