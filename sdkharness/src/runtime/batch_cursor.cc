#include "joist/harness/batch_cursor.h"

#include <algorithm>
#include <vector>

namespace joist::internal {

void BatchCursor::EnterSpan() {
  const std::vector<InfoColumn::Span>& spans = infos_.spans();
  while (next_span_ < spans.size() && spans[next_span_].begin <= begin_) ++next_span_;
  span_end_ = next_span_ < spans.size() ? std::min(spans[next_span_].begin, limit_) : limit_;
  info_.window = spans[next_span_ - 1].window;
  info_.pane = spans[next_span_ - 1].pane;
}

bool BatchCursor::NextSlice() {
  if (!StartRun()) return false;
  if (rule_ == nullptr) {
    end_ = span_end_;
    info_.timestamp = info_.window.MaxTimestamp();
    return true;
  }
  const WindowRule::Slice slice = rule_->SliceAt(infos_.TimeAt(begin_).millis());
  const auto is_inside = [&](Timestamp time) {
    return time.millis() >= slice.start && time.millis() < slice.end;
  };
  end_ = begin_ + 1;
  while (end_ < span_end_ && is_inside(infos_.TimeAt(end_))) ++end_;
  info_.timestamp = Timestamp::FromMillis(slice.end - 1);
  return true;
}

}  // namespace joist::internal
