#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "bundle/stream_tail.h"
#include "joist/stage/commit_record.h"
#include "stage_context.h"
#include "storage/block_builder.h"

namespace joist::internal {

// Turns one attempt's output into stored blocks, which no stage sees before the commit.
class OutputStager {
 public:
  explicit OutputStager(const StageContext& context);

  // `values` are windowed values, straight from a worker. The last may continue in the next call.
  // Or else they are one whole CompactChunk.
  absl::Status Add(size_t output, std::string_view values);

  absl::StatusOr<std::vector<OutputBlock>> Finish();

 private:
  // The destinations of one output that need the same shape, and so share their blocks.
  struct Route {
    BlockShape shape;
    BlockBuilder builder;
    std::vector<Destination> destinations;
  };

  absl::Status AddChunk(size_t output, const WindowedValueLayout& layout, std::string_view bytes);
  absl::Status AddValues(size_t output, const WindowedValueLayout& layout, std::string_view values);
  absl::Status Flush();
  absl::Status Garbled(size_t output) const;

  const StageContext& context_;
  std::vector<std::vector<Route>> routes_;  // By output.
  std::vector<StreamTail> tails_;           // By output.
  size_t buffered_bytes_ = 0;
  std::vector<OutputBlock> staged_;
};

}  // namespace joist::internal
