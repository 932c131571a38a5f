// Walks through the runs of a batch: stretches of elements that share their ElementInfo.
#pragma once

#include <cstddef>
#include <cstdint>

#include "joist/harness/element_info.h"
#include "joist/harness/info_column.h"
#include "joist/harness/window_rule.h"

namespace joist::internal {

class BatchCursor {
 public:
  // Over `size` elements, whose infos start at `first`. A rule, if any, gives their windows.
  BatchCursor(const InfoColumn& infos, size_t first, size_t size, const WindowRule* rule)
      : infos_(infos), rule_(rule), first_(first), limit_(first + size), end_(first) {}

  // Moves to the next run, in the first of its windows. False at the end.
  bool Next() {
    if (!StartRun()) return false;
    info_.timestamp = infos_.TimeAt(begin_);
    end_ = infos_.EndOfSameTime(begin_, span_end_);
    if (rule_ != nullptr) EnterWindow(rule_->LatestStart(info_.timestamp.millis()));
    return true;
  }

  // Moves to the next window of the same elements. False after the last.
  bool NextWindow() {
    if (rule_ == nullptr || rule_->is_of_sessions()) return false;
    const int64_t start = window_start_ - rule_->period.count();
    if (start + rule_->size.count() <= info_.timestamp.millis()) return false;
    EnterWindow(start);
    return true;
  }

  // In place of those two, for a reader that ignores timestamps: moves to the next elements that
  // are all in the same windows. The timestamp becomes the last that is in those windows too.
  // Under a rule, which must not be of sessions, only that timestamp says which they are.
  bool NextSlice();

  const ElementInfo& info() const { return info_; }
  size_t begin() const { return begin_ - first_; }
  size_t end() const { return end_ - first_; }

 private:
  bool StartRun() {
    if (end_ == limit_) return false;
    begin_ = end_;
    if (begin_ >= span_end_) EnterSpan();
    return true;
  }

  void EnterSpan();

  void EnterWindow(int64_t start) {
    window_start_ = start;
    info_.window = rule_->WindowFrom(start);
  }

  const InfoColumn& infos_;
  const WindowRule* const rule_;

  // These count in infos_.
  const size_t first_;
  const size_t limit_;
  size_t begin_ = 0;
  size_t end_;
  size_t span_end_ = 0;
  size_t next_span_ = 0;

  ElementInfo info_;
  int64_t window_start_ = 0;
};

}  // namespace joist::internal
