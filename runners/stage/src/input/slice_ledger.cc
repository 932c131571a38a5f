#include "input/slice_ledger.h"

#include <algorithm>

namespace joist::internal {

SliceLedger::SliceLedger(const BundleSizing& sizing, const StageContext& context)
    : kept_(context.books, Book::kSlices), ready_(sizing, context.shuffle_seed) {}

absl::Status SliceLedger::Restore() {
  JOIST_ASSIGN_OR_RETURN(std::vector<Slice> slices, kept_.Resume());
  for (Slice& slice : slices) ready_.Add(std::move(slice));
  return absl::OkStatus();
}

void SliceLedger::Add(Slice slice) {
  kept_.Add(slice);
  ready_.Add(std::move(slice));
}

void SliceLedger::Keep(Slice& slice) {
  if (slice.serial == 0) {
    kept_.Add(slice);
  } else {
    kept_.Put(slice);
  }
}

void SliceLedger::AdvanceClock(Timestamp now) {
  now_ = now;
  ReleaseDelayed(now);
}

void SliceLedger::CutDelaysShort() {
  ReleaseDelayed(Timestamp::Max());
  for (auto& [id, bundle] : running_) bundle.may_delay = false;
}

void SliceLedger::ReleaseDelayed(Timestamp due_by) {
  while (!delayed_.empty() && delayed_.begin()->first <= due_by) {
    Slice& slice = delayed_.begin()->second;
    delayed_holds_.Release(slice.hold);
    ready_.Add(std::move(slice));
    delayed_.erase(delayed_.begin());
  }
}

std::shared_ptr<const std::vector<Slice>> SliceLedger::Start(BundleId id) {
  const auto note_cut = [this](const Slice& front, const Slice& back) {
    kept_.Put(front);
    kept_.Put(back);
  };
  auto slices = std::make_shared<std::vector<Slice>>(ready_.Take(note_cut));
  Timestamp hold = Timestamp::Max();
  for (const Slice& slice : *slices) hold = std::min(hold, slice.hold);
  running_holds_.Add(hold);
  running_.emplace(id, Running{slices, hold});
  return slices;
}

void SliceLedger::Commit(const CommitRecord& record) {
  Running& bundle = running_.at(record.bundle);
  const bool may_delay = bundle.may_delay;
  for (const Slice& slice : *bundle.slices) kept_.Erase(slice);
  if (record.primary) {
    *bundle.slices = *record.primary;
    for (Slice& slice : *bundle.slices) Keep(slice);
  } else {
    bundle.slices->clear();
    running_holds_.Release(bundle.hold);
    running_.erase(record.bundle);
  }

  for (auto [slice, delay] : record.residuals) {
    Keep(slice);
    if (may_delay && delay > Duration(0)) {
      delayed_holds_.Add(slice.hold);
      delayed_.emplace(now_ + delay, std::move(slice));
    } else {
      ready_.Add(std::move(slice));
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
