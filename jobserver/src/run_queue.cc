#include "run_queue.h"

#include <utility>

namespace joist::internal {

RunQueue::Place::Place(RunQueue& queue, std::function<void()> on_turn)
    : queue_(queue), on_turn_(std::move(on_turn)) {
  const absl::MutexLock lock(&queue_.mutex_);
  queue_.waiting_.push_back(&on_turn_);
  queue_.Advance();
}

RunQueue::Place::~Place() {
  const absl::MutexLock lock(&queue_.mutex_);
  if (queue_.waiting_.remove(&on_turn_) == 0) --queue_.running_;
  queue_.Advance();
}

void RunQueue::Advance() {
  for (; running_ < capacity_ && !waiting_.empty(); ++running_) {
    (*waiting_.front())();
    waiting_.pop_front();
  }
}

}  // namespace joist::internal
