#include "joist/harness/info_column.h"

namespace joist::internal {

void InfoColumn::StartSpan(size_t size, const ElementInfo& info) {
  if (spans_.back().begin == size) spans_.pop_back();
  spans_.push_back({size, info.window, info.pane});
}

void InfoColumn::Truncate(size_t size) {
  while (spans_.back().begin > size) spans_.pop_back();
  if (times_.size() > size) times_.resize(size);
}

void InfoColumn::Clear() {
  spans_.front() = {0, spans_.back().window, spans_.back().pane};
  spans_.resize(1);
  times_.clear();
}

}  // namespace joist::internal
