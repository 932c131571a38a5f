#include <algorithm>
#include <utility>
#include <vector>

#include "bundle/slice_feed.h"
#include "grouping/group_source.h"
#include "input/main_input.h"
#include "input/slice_ledger.h"

namespace joist::internal {
namespace {

// A bundle of groups cannot be split until all of it is read, so each worker gets several.
BundleSizing SizingFor(const StageContext& context) {
  return {.cuts_slices = false,
          .shares = uint64_t{4} * context.parallelism,
          .least = uint64_t{64} << 10,
          .most = uint64_t{64} << 20};
}

// Collects blocks until no more can come. Each key group then becomes one slice.
class GroupedInput final : public MainInput {
 public:
  GroupedInput(std::shared_ptr<const StageContext> context, WindowedValueLayout layout)
      : context_(std::move(context)),
        layout_(std::move(layout)),
        ledger_(SizingFor(*context_), *context_),
        kept_(context_->books, Book::kInputBlocks) {}

  absl::Status Restore() override {
    JOIST_ASSIGN_OR_RETURN(kept_blocks_, kept_.Resume());
    for (const Block& block : kept_blocks_) Collect(block);
    JOIST_RETURN_IF_ERROR(ledger_.Restore());
    if (ledger_.has_ready_work()) {
      collected_bytes_ = 0;
      ForgetFinishedKeyGroups();
    }
    return absl::OkStatus();
  }

  void Add(const Block& block) override {
    if (kept_.is_kept()) kept_.Add(kept_blocks_.emplace_back(block));
    Collect(block);
  }

  void Advance(Timestamp upstream, Timestamp /*now*/) override {
    if (upstream < Timestamp::Max() || collected_bytes_ == 0) return;
    for (const auto& [group, input] : inputs_) {
      ledger_.Add(
          {.key_group = group, .end = Slice::kOpenEnd, .bytes = input->bytes, .hold = earliest_});
    }
    collected_bytes_ = 0;
  }

  bool has_ready_work() const override { return ledger_.has_ready_work(); }

  FeedFactory Start(BundleId id, Timestamp /*output_watermark*/) override {
    std::shared_ptr<const std::vector<Slice>> slices = ledger_.Start(id);
    PagesByKeyGroup inputs;
    for (const Slice& slice : *slices) inputs[slice.key_group] = inputs_.at(slice.key_group);
    return [context = context_, layout = layout_, slices, inputs](SdkCaller& sdk) {
      return MakeSliceFeed(*context, layout, *slices,
                           MakeGroupSource(*context, layout, inputs, sdk));
    };
  }

  absl::Status Commit(const CommitRecord& record) override {
    ledger_.Commit(record);
    ForgetFinishedKeyGroups();
    return absl::OkStatus();
  }

  std::optional<Hold> hold() const override {
    if (collected_bytes_ == 0) return ledger_.hold();
    return Hold{earliest_, "values that will be grouped when all input has arrived"};
  }

  Timestamp wake_time() const override { return Timestamp::Max(); }
  uint64_t backlog_bytes() const override { return collected_bytes_ + ledger_.ready_bytes(); }

 private:
  void Collect(const Block& block) {
    for (int group = context_->first_key_group; group < context_->end_key_group; ++group) {
      if (block.counts[group] == 0) continue;
      const Page page{block.data, static_cast<size_t>(group)};
      std::shared_ptr<KeyGroupPages>& input = inputs_[group];
      if (!input) input = std::make_shared<KeyGroupPages>();
      input->pages.push_back(page);
      input->bytes += page.size();
      collected_bytes_ += page.size();
    }
    earliest_ = std::min(earliest_, block.min_timestamp);
  }

  // Almost every block has a part for every key group, so the books keep them all to the end.
  void ForgetFinishedKeyGroups() {
    absl::erase_if(inputs_, [&](const auto& input) { return !ledger_.HasSliceOf(input.first); });
    if (!inputs_.empty()) return;
    for (const Block& block : kept_blocks_) kept_.Erase(block);
    kept_blocks_.clear();
  }

  const std::shared_ptr<const StageContext> context_;
  const WindowedValueLayout layout_;
  absl::btree_map<int, std::shared_ptr<KeyGroupPages>> inputs_;
  uint64_t collected_bytes_ = 0;  // Of the input that is not in the ledger yet.
  Timestamp earliest_ = Timestamp::Max();
  SliceLedger ledger_;
  SerialTable<Block> kept_;
  std::vector<Block> kept_blocks_;
};

}  // namespace

std::unique_ptr<MainInput> MakeGroupedInput(std::shared_ptr<const StageContext> context,
                                            WindowedValueLayout layout) {
  return std::make_unique<GroupedInput>(std::move(context), std::move(layout));
}

}  // namespace joist::internal
