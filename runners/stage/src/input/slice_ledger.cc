#include "input/slice_ledger.h"

#include <algorithm>

namespace joist::internal {

SliceLedger::SliceLedger(const BundleSizing& sizing, const StageContext& context)
    : ready_(sizing, context.shuffle_seed) {}

void SliceLedger::AdvanceClock(Timestamp now) {
  now_ = now;
  while (!delayed_.empty() && delayed_.begin()->first <= now_) {
    Slice& slice = delayed_.begin()->second;
    delayed_holds_.Release(slice.hold);
    ready_.Add(std::move(slice));
    delayed_.erase(delayed_.begin());
  }
}

std::shared_ptr<const std::vector<Slice>> SliceLedger::Start(BundleId id) {
  auto slices = std::make_shared<std::vector<Slice>>(ready_.Take());
  Timestamp hold = Timestamp::Max();
  for (const Slice& slice : *slices) hold = std::min(hold, slice.hold);
  running_holds_.Add(hold);
  running_.emplace(id, Running{slices, hold});
  return slices;
}

void SliceLedger::Commit(const CommitRecord& record) {
  Running& bundle = running_.at(record.bundle);
  if (record.primary) {
    *bundle.slices = *record.primary;
  } else {
    bundle.slices->clear();
    running_holds_.Release(bundle.hold);
    running_.erase(record.bundle);
  }

  for (const auto& [slice, delay] : record.residuals) {
    if (delay > Duration(0)) {
      delayed_holds_.Add(slice.hold);
      delayed_.emplace(now_ + delay, slice);
    } else {
      ready_.Add(slice);
    }
  }
}

bool SliceLedger::HasSliceOf(int key_group) const {
  const auto has_one = [&](const auto& slices) {
    return std::any_of(slices.begin(), slices.end(),
                       [&](const Slice& slice) { return slice.key_group == key_group; });
  };
  return has_one(ready_.slices()) ||
         std::any_of(running_.begin(), running_.end(),
                     [&](const auto& bundle) { return has_one(*bundle.second.slices); });
}

std::optional<Hold> SliceLedger::hold() const {
  return Earlier(running_holds_.Earliest(), Earlier(ready_.hold(), delayed_holds_.Earliest()));
}

Timestamp SliceLedger::wake_time() const {
  return delayed_.empty() ? Timestamp::Max() : delayed_.begin()->first;
}

}  // namespace joist::internal
