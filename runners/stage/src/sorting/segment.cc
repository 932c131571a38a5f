#include "sorting/segment.h"

#include <utility>

#include "stage_context.h"

namespace joist::internal {

const Segment* RunCursor::Next() {
  if (in_.done()) {
    page_ = {};
    if (unread_.empty() || !status_.ok()) return nullptr;
    absl::StatusOr<PinnedBytes> page = unread_.front().Read();
    if (!page.ok()) {
      status_ = page.status();
      return nullptr;
    }
    unread_ = unread_.subspan(1);
    page_ = *std::move(page);
    in_ = ByteReader(page_.bytes);
  }
  segment_.key = in_.GetBytes();
  GetSegmentBody(in_, segment_);
  if (in_.ok()) return &segment_;
  status_ = DamagedDataError();
  return nullptr;
}

}  // namespace joist::internal
