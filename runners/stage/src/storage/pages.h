// Writing and reading data that may be larger than memory, a page at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/stage/block.h"
#include "stage_context.h"

namespace joist::internal {

// Cuts a stream of records into pages, and stores them several at a time.
class PageWriter {
 public:
  // A page ends with the record that brings it to `page_bytes`. About `buffer_bytes` are held.
  PageWriter(BlockStore& blocks, size_t page_bytes, size_t buffer_bytes)
      : blocks_(blocks), page_bytes_(page_bytes), buffer_bytes_(buffer_bytes) {}

  // Write one record here, then call EndRecord().
  ByteWriter& page() { return page_; }
  absl::Status EndRecord() { return page_.size() < page_bytes_ ? absl::OkStatus() : EndPage(); }

  // Makes the next record the first of a page.
  absl::Status EndPage();

  absl::StatusOr<std::vector<Page>> Finish();

 private:
  absl::Status Store();

  BlockStore& blocks_;
  size_t page_bytes_;
  size_t buffer_bytes_;
  ByteWriter page_;
  std::vector<std::string> buffered_;
  size_t buffered_bytes_ = 0;
  std::vector<Page> stored_;
};

// Empties `writer`. Up to `copy_limit` bytes are copied, which leaves no slack in the result and
// lets the writer use its memory again.
std::string TakeBytes(ByteWriter& writer, size_t copy_limit);

// The parts of `block` that hold values.
std::vector<Page> PagesOf(const Block& block);

// How a worker is told where to go on reading. Parsing fails unless the index is below `end`.
std::string IndexToken(size_t index);
absl::StatusOr<size_t> ParseIndexToken(std::string_view token, size_t end);

// Calls `visit`, which returns a status, with a view of each windowed value of `page`.
template <typename Visit>
absl::Status ForEachValue(const Page& page, const WindowedValueLayout& layout, const Visit& visit) {
  JOIST_ASSIGN_OR_RETURN(const PinnedBytes pinned, page.Read());
  WindowedValueView value;
  for (ByteReader in(pinned.bytes); !in.done();) {
    layout.Read(in, value);
    if (!in.ok()) return DamagedDataError();
    JOIST_RETURN_IF_ERROR(visit(value));
  }
  return absl::OkStatus();
}

template <typename Visit>
absl::Status ForEachValue(const std::vector<Block>& blocks, const WindowedValueLayout& layout,
                          const Visit& visit) {
  for (const Block& block : blocks) {
    for (const Page& page : PagesOf(block)) {
      JOIST_RETURN_IF_ERROR(ForEachValue(page, layout, visit));
    }
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
