#include "input/slice_queue.h"

#include <algorithm>
#include <utility>

#include "bundle/slice_feed.h"

namespace joist::internal {
namespace {

uint64_t DivideUp(uint64_t dividend, uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace

SliceQueue::SliceQueue(const BundleSizing& sizing, std::optional<uint64_t> seed) : sizing_(sizing) {
  if (seed) random_.emplace(*seed);
}

void SliceQueue::Add(Slice slice) {
  Count(slice);
  slices_.push_back(std::move(slice));
  share_ = std::clamp(DivideUp(weight_, sizing_.shares), sizing_.least, sizing_.most);
}

std::vector<Slice> SliceQueue::Take(const CutListener& on_cut) {
  uint64_t room = random_ ? 1 + (*random_)() % std::min(weight_, sizing_.most) : share_;
  std::vector<Slice> taken;
  while (room > 0 && !slices_.empty()) {
    if (random_) ShuffleFront(*random_, on_cut);
    taken.push_back(TakeFront(room, on_cut));
    room -= std::min(room, Weight(taken.back()));
  }
  return taken;
}

uint64_t SliceQueue::Weight(const Slice& slice) const {
  return sizing_.counts_values ? slice.count() : std::max<uint64_t>(slice.bytes, 1);
}

Slice SliceQueue::TakeFront(uint64_t room, const CutListener& on_cut) {
  const Slice& slice = slices_.front();
  if (!sizing_.cuts_slices || Weight(slice) <= room) return PopFront();
  const auto count = static_cast<int64_t>(DivideUp(slice.count() * room, Weight(slice)));
  return count < slice.count() ? CutFront(count, on_cut) : PopFront();
}

void SliceQueue::ShuffleFront(std::mt19937_64& random, const CutListener& on_cut) {
  std::swap(slices_.front(), slices_[random() % slices_.size()]);
  if (!sizing_.cuts_slices) return;
  const auto start = static_cast<int64_t>(random() % slices_.front().count());
  if (start == 0) return;
  PushFront(CutFront(start, on_cut));
  std::swap(slices_[0], slices_[1]);
}

Slice SliceQueue::CutFront(int64_t count, const CutListener& on_cut) {
  const Slice slice = PopFront();
  Slice front = SubSlice(slice, 0, count);
  PushFront(SubSlice(slice, count, slice.count()));
  on_cut(front, slices_.front());
  return front;
}

Slice SliceQueue::PopFront() {
  Slice slice = std::move(slices_.front());
  slices_.pop_front();
  weight_ -= Weight(slice);
  bytes_ -= slice.bytes;
  holds_.Release(slice.hold);
  return slice;
}

void SliceQueue::PushFront(Slice slice) {
  Count(slice);
  slices_.push_front(std::move(slice));
}

void SliceQueue::Count(const Slice& slice) {
  weight_ += Weight(slice);
  bytes_ += slice.bytes;
  holds_.Add(slice.hold);
}

}  // namespace joist::internal
