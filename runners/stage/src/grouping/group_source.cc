#include "grouping/group_source.h"

#include <utility>

#include "grouping/group_reader.h"
#include "grouping/large_groups.h"
#include "grouping/sdk_merging.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "sorting/sorter.h"
#include "storage/compact_pages.h"

namespace joist::internal {
namespace {

class GroupSource final : public SliceSource {
 public:
  GroupSource(const StageContext& context, WindowedValueLayout layout, PagesByKeyGroup inputs,
              SdkCaller& sdk)
      : context_(context), layout_(std::move(layout)), inputs_(std::move(inputs)), sdk_(sdk) {}

  absl::StatusOr<std::unique_ptr<SliceReader>> Open(const Slice& slice) override {
    JOIST_ASSIGN_OR_RETURN(std::unique_ptr<Sorter> sorted, Sort(*inputs_.at(slice.key_group)));
    auto reader =
        std::make_unique<GroupReader>(context_, layout_.window(), std::move(sorted), large_groups_);
    JOIST_RETURN_IF_ERROR(reader->Skip(slice.begin));
    return reader;
  }

  // Whoever takes a part of a key group has to sort all of it again.
  bool IsWorthSplitting(const Slice& slice) const override {
    return inputs_.at(slice.key_group)->bytes <= context_.memory.sorting;
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    if (request.kind != StateRequest::Kind::kIterableRest) return SliceSource::OnState(request);
    return large_groups_.Read(request);
  }

 private:
  // Kept books count groups, whose order then must not depend on the memory of this process.
  SegmentTable::KeyOrder key_order() const {
    using enum SegmentTable::KeyOrder;
    return context_.books == nullptr ? kFirstSeen : kByHash;
  }

  absl::StatusOr<std::unique_ptr<Sorter>> Sort(const KeyGroupPages& input) const {
    const Stage& stage = context_.stage;
    if (stage.windowing.merging == Windowing::Merging::kNone || layout_.window().is_global() ||
        MergesOverlapping(stage, layout_.window())) {
      return SortByKeyAndWindow(input, context_.memory.sorting);
    }
    if (!stage.merge_windows) {
      return absl::InvalidArgumentError(
          Format("The windows of '{}' merge, but they are not intervals and no SDK merges them.",
                 stage.name));
    }
    // Two cursors read the first sorter while the second fills.
    const size_t budget = context_.memory.sorting / 3;
    JOIST_ASSIGN_OR_RETURN(const auto unmerged, SortByKeyAndWindow(input, budget));
    auto merged = std::make_unique<Sorter>(context_.blocks, budget, stage.windowing.output_time);
    JOIST_RETURN_IF_ERROR(MergeWindowsBySdk(stage, layout_.window(), sdk_, *unmerged, *merged));
    JOIST_RETURN_IF_ERROR(merged->Finish(key_order()));
    return merged;
  }

  absl::StatusOr<std::unique_ptr<Sorter>> SortByKeyAndWindow(const KeyGroupPages& input,
                                                             size_t budget) const {
    const Windowing::OutputTime rule = context_.stage.windowing.output_time;
    const bool keeps_times = rule != Windowing::OutputTime::kEndOfWindow;
    const bool by_start = MergesOverlapping(context_.stage, layout_.window());
    auto sorter = std::make_unique<Sorter>(context_.blocks, budget, rule);
    ByteWriter scratch;
    const auto add = [&](const WindowedValueView& value) -> absl::Status {
      for (const WindowView& window : value.windows) {
        JOIST_RETURN_IF_ERROR(
            sorter->Add({.key = value.key,
                         .subkey = by_start ? SpanSubkey(window.bytes, scratch) : window.bytes,
                         .time = keeps_times ? value.timestamp : Timestamp(),
                         .values = value.value}));
      }
      return absl::OkStatus();
    };
    for (const Page& page : input.pages) {
      JOIST_RETURN_IF_ERROR(ForEachInputValue(context_.stage, page, layout_, add));
    }
    JOIST_RETURN_IF_ERROR(sorter->Finish(key_order()));
    return sorter;
  }

  const StageContext& context_;
  const WindowedValueLayout layout_;
  const PagesByKeyGroup inputs_;
  SdkCaller& sdk_;
  LargeGroups large_groups_;
};

}  // namespace

std::unique_ptr<SliceSource> MakeGroupSource(const StageContext& context,
                                             WindowedValueLayout layout, PagesByKeyGroup inputs,
                                             SdkCaller& sdk) {
  return std::make_unique<GroupSource>(context, std::move(layout), std::move(inputs), sdk);
}

}  // namespace joist::internal
