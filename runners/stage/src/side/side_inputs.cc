#include "side/side_inputs.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "side/side_index.h"

namespace joist::internal {
namespace {

constexpr size_t kMostReplyBytes = size_t{1} << 20;

// A harness may outlive a job and a job a server, so only chance can keep tokens apart.
std::string UniqueTokenPrefix() {
  std::random_device random;
  return Format("{:08x}{:08x}{:08x}", random(), random(), random());
}

}  // namespace

SideInputs::SideInputs(std::shared_ptr<const StageContext> context) : context_(std::move(context)) {
  const size_t reply_bytes = std::min(context_->memory.group, kMostReplyBytes);
  for (const SideInput& side : context_->stage.side_inputs) {
    const size_t index = sides_.size();
    sides_.push_back({.view = std::make_shared<SideView>(side, UniqueTokenPrefix(), reply_bytes),
                      .horizon = SideHorizon(),
                      .kept_blocks = {context_->books, Book::kUnindexedBlocks, index},
                      .kept_windows = {context_->books, Book::kSideWindows, index},
                      .kept_cutoff = {context_->books, Book::kSideCutoff, index}});
  }
}

absl::Status SideInputs::Restore() {
  for (Side& side : sides_) {
    JOIST_ASSIGN_OR_RETURN(side.unindexed, side.kept_blocks.Resume());
    JOIST_ASSIGN_OR_RETURN(const std::vector<SideWindow> windows, side.kept_windows.Inherit());
    if (!windows.empty()) side.view = side.view->With(windows);
    SideCutoff cutoff;
    JOIST_RETURN_IF_ERROR(side.kept_cutoff.InheritInto(cutoff));
    side.horizon = SideHorizon(cutoff);
  }
  return absl::OkStatus();
}

void SideInputs::Add(size_t side_input, Block block) {
  if (is_closed_) return;
  Side& side = sides_[side_input];
  side.kept_blocks.Add(side.unindexed.emplace_back(std::move(block)));
}

void SideInputs::AdvanceWatermark(size_t side_input, Timestamp watermark) {
  Side& side = sides_[side_input];
  side.watermark = std::max(side.watermark, watermark);
  CatchUp(side);
}

bool SideInputs::has_ready_work() const {
  for (size_t index = 0; index < sides_.size(); ++index) {
    if (NeedsIndexing(index)) return true;
  }
  return false;
}

Chore SideInputs::Start(BundleId id) {
  size_t index = 0;
  while (!NeedsIndexing(index)) ++index;
  Side& side = sides_[index];
  side.running = id;
  side.running_watermark = side.watermark;
  side.indexing = std::exchange(side.unindexed, {});
  return [context = context_, index, known = side.view,
          blocks = side.indexing](SdkCaller&) -> absl::StatusOr<CommitRecord> {
    CommitRecord record;
    JOIST_ASSIGN_OR_RETURN(record.side_windows, IndexSideInput(*context, index, *known, blocks));
    return record;
  };
}

void SideInputs::Commit(const CommitRecord& record) {
  for (Side& side : sides_) {
    if (side.running != record.bundle) continue;
    side.running.reset();
    if (!is_closed_) {
      side.view = side.view->With(record.side_windows);
      for (const SideWindow& window : record.side_windows) side.kept_windows.Put(window);
    }
    for (const Block& block : std::exchange(side.indexing, {})) side.kept_blocks.Erase(block);
    side.indexed_watermark = side.running_watermark;
    CatchUp(side);
  }
}

std::optional<size_t> SideInputs::FirstAwaited() const {
  for (size_t index = 0; index < sides_.size(); ++index) {
    if (sides_[index].indexed_watermark == Timestamp::Max() || IsAwaitedByWindow(index)) continue;
    const SideInput& side = context_->stage.side_inputs[index];
    const bool is_global = !side.is_bounded && side.mapping.kind == WindowMapping::Kind::kGlobal;
    if (!is_global || !IsReady({index, "", Timestamp::EndOfGlobalWindow()})) return index;
  }
  return std::nullopt;
}

std::vector<size_t> SideInputs::AwaitedByWindow() const {
  std::vector<size_t> awaited;
  for (size_t index = 0; index < sides_.size(); ++index) {
    if (IsAwaitedByWindow(index)) awaited.push_back(index);
  }
  return awaited;
}

bool SideInputs::IsReady(const MappedWindow& window) const {
  const Side& side = sides_[window.side_input];
  if (side.indexed_watermark > window.max_timestamp || side.indexed_watermark == Timestamp::Max()) {
    return true;
  }
  return FiresEarly(context_->stage.side_inputs[window.side_input]) &&
         side.view->Find(window.window) != nullptr;
}

SideViews SideInputs::views() const {
  SideViews views;
  views.reserve(sides_.size());
  for (const Side& side : sides_) views.push_back(side.view);
  return views;
}

void SideInputs::NoteReads(const WaitingBlock& waiting) {
  // A restriction moves the watermark past its own window, and goes on reading.
  if (context_->stage.kind == Stage::Kind::kSplittable) return;
  for (const MappedWindow& window : waiting.windows) {
    sides_[window.side_input].horizon.NoteRead(waiting.main_end, window.max_timestamp);
  }
}

void SideInputs::Collect(Timestamp watermark) {
  if (is_closed_) return;
  const Timestamp expired_before = watermark - context_->stage.windowing.allowed_lateness;
  for (size_t index = 0; index < sides_.size(); ++index) {
    Side& side = sides_[index];
    // Main input is mapped, and so its reads are known, only while it is awaited by window.
    if (!IsAwaitedByWindow(index) || !side.horizon.Advance(expired_before)) continue;
    side.kept_cutoff.Put(side.horizon.cutoff());
    DropWindowsBefore(side.horizon.cutoff().side_end, index);
  }
}

void SideInputs::DropWindowsBefore(Timestamp time, size_t side_input) {
  Side& side = sides_[side_input];
  side.view = side.view->From(time, context_->side_layouts[side_input].window(),
                              [&](const SideWindow& window) { side.kept_windows.Erase(window); });
}

std::vector<SideCutoff> SideInputs::cutoffs() const {
  std::vector<SideCutoff> cutoffs;
  cutoffs.reserve(sides_.size());
  for (const Side& side : sides_) cutoffs.push_back(side.horizon.cutoff());
  return cutoffs;
}

void SideInputs::Close() {
  is_closed_ = true;
  for (size_t index = 0; index < sides_.size(); ++index) {
    Side& side = sides_[index];
    DropWindowsBefore(Timestamp::Max(), index);
    side.view.reset();
    for (const Block& block : std::exchange(side.unindexed, {})) side.kept_blocks.Erase(block);
    for (const Block& block : std::exchange(side.indexing, {})) side.kept_blocks.Erase(block);
  }
}

bool SideInputs::NeedsIndexing(size_t side_input) const {
  const Side& side = sides_[side_input];
  const bool is_bounded = context_->stage.side_inputs[side_input].is_bounded;
  return !side.running && !side.unindexed.empty() &&
         (!is_bounded || side.watermark == Timestamp::Max());
}

bool SideInputs::IsAwaitedByWindow(size_t side_input) const {
  const Stage& stage = context_->stage;
  const SideInput& side = stage.side_inputs[side_input];
  // Merging makes windows that the input did not have, so the input cannot tell what to wait for.
  const bool keeps_windows =
      stage.kind != Stage::Kind::kGrouping || stage.windowing.merging == Windowing::Merging::kNone;
  const bool lacks_windows = sides_[side_input].indexed_watermark < Timestamp::Max() ||
                             sides_[side_input].horizon.cutoff().side_end > Timestamp::Min();
  return !side.is_bounded && side.mapping.kind == WindowMapping::Kind::kBySdk && keeps_windows &&
         lacks_windows;
}

void SideInputs::CatchUp(Side& side) {
  if (!side.running && side.unindexed.empty()) side.indexed_watermark = side.watermark;
  ++version_;
}

}  // namespace joist::internal
