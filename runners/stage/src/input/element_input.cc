#include <map>
#include <utility>

#include "bundle/slice_feed.h"
#include "input/main_input.h"
#include "input/slice_ledger.h"

namespace joist::internal {
namespace {

// Less than this stays together and in order. If it proves slow, the host splits the bundle.
constexpr uint64_t kLeastBundleBytes = uint64_t{4} << 10;
constexpr uint64_t kMostBundleBytes = uint64_t{32} << 20;

// Several restrictions in a bundle let a combiner in the harness see more data at once.
constexpr uint64_t kMostRestrictions = 8;

// How many bundles, for each slot, may overtake a slow restriction of a stream. It holds the
// watermark, so all that is read past it piles up in open windows.
constexpr int64_t kMostLeadPerSlot = 8;

BundleSizing SizingFor(const StageContext& context) {
  const auto shares = static_cast<uint64_t>(context.parallelism);
  if (context.stage.kind == Stage::Kind::kSplittable) {
    return {.counts_values = true, .shares = shares, .most = kMostRestrictions};
  }
  return {.shares = shares, .least = kLeastBundleBytes, .most = kMostBundleBytes};
}

class ElementInput final : public MainInput {
 public:
  ElementInput(std::shared_ptr<const StageContext> context, WindowedValueLayout layout)
      : context_(std::move(context)),
        layout_(std::move(layout)),
        ledger_(SizingFor(*context_), *context_) {}

  absl::Status Restore() override { return ledger_.Restore(); }

  void Add(const Block& block) override {
    for (size_t part = 0; part < block.counts.size(); ++part) {
      if (block.counts[part] > 0) ledger_.Add(WholePart(block, part));
    }
  }

  void Advance(Timestamp /*upstream*/, Timestamp now) override { ledger_.AdvanceClock(now); }

  void CutDelaysShort() override { ledger_.CutDelaysShort(); }

  bool has_ready_work() const override { return ledger_.has_ready_work(); }

  FeedFactory Start(BundleId id, Timestamp /*output_watermark*/) override {
    ordinals_[id] = ++started_;
    return [context = context_, layout = layout_, slices = ledger_.Start(id)](SdkCaller&) {
      return MakeSliceFeed(*context, layout, *slices, MakePageSource(layout));
    };
  }

  absl::Status Commit(const CommitRecord& record) override {
    ledger_.Commit(record);
    if (!record.primary) ordinals_.erase(record.bundle);
    return absl::OkStatus();
  }

  std::optional<Hold> hold() const override { return ledger_.hold(); }
  Timestamp wake_time() const override { return ledger_.wake_time(); }

  // A straggler counts as more than a bundle can work off, which makes the sources upstream wait.
  uint64_t backlog_bytes() const override {
    return ledger_.ready_bytes() + (HasStraggler() ? context_->blocks.working_bytes() + 1 : 0);
  }

 private:
  bool HasStraggler() const {
    const Stage& stage = context_->stage;
    if (stage.kind != Stage::Kind::kSplittable || stage.is_bounded || ordinals_.empty())
      return false;
    return started_ - ordinals_.begin()->second >= kMostLeadPerSlot * context_->parallelism;
  }

  const std::shared_ptr<const StageContext> context_;
  const WindowedValueLayout layout_;
  SliceLedger ledger_;
  int64_t started_ = 0;
  std::map<BundleId, int64_t> ordinals_;  // Of the running bundles, among all that have started.
};

}  // namespace

std::unique_ptr<MainInput> MakeElementInput(std::shared_ptr<const StageContext> context,
                                            WindowedValueLayout layout) {
  return std::make_unique<ElementInput>(std::move(context), std::move(layout));
}

}  // namespace joist::internal
