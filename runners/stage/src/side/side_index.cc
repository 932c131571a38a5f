#include "side/side_index.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "sorting/sorter.h"
#include "storage/pages.h"

namespace joist::internal {
namespace {

// A read by key scans about one page, so those are small.
constexpr size_t kMapPageBytes = size_t{16} << 10;
constexpr size_t kIterablePageBytes = size_t{256} << 10;

constexpr size_t kPaneRankBytes = sizeof(uint64_t);

bool HasEarlyFirings(const Trigger& trigger) {
  if (trigger.kind == Trigger::Kind::kAfterEndOfWindow) {
    return !trigger.children.empty() && trigger.children.front().kind != Trigger::Kind::kNever;
  }
  return trigger.kind != Trigger::Kind::kDefault && trigger.kind != Trigger::Kind::kNever;
}

// Whether a value takes the place of those of earlier panes that have its key, if it has one.
// Discarded panes add up instead, except in the global window, where that would never end and
// where pipelines use them to refresh a value.
bool ReplacesPanes(const SideInput& side) {
  const Windowing& windowing = side.windowing;
  const bool has_many_panes = HasEarlyFirings(windowing.trigger) ||
                              (!side.is_bounded && windowing.allowed_lateness > Duration(0));
  return has_many_panes && (windowing.accumulation == Windowing::Accumulation::kAccumulating ||
                            side.coders.window.urn == urn::kGlobalWindowCoder);
}

// Fills a sorter with segments whose key is the window. The subkey is the value's key, where that
// matters, and then, if panes replace each other, a rank that puts the latest pane first.
class SideSorter {
 public:
  SideSorter(const SideInput& side, const SideView& known, Sorter& sorter)
      : side_(side), replaces_panes_(ReplacesPanes(side)), known_(known), sorter_(sorter) {}

  absl::Status Add(const WindowedValueView& value) {
    subkey_.Clear();
    if (side_.is_multimap || replaces_panes_) subkey_.PutRaw(value.key);
    if (replaces_panes_) subkey_.PutBigEndian(~static_cast<uint64_t>(value.pane.index));
    for (const WindowView& window : value.windows) {
      JOIST_RETURN_IF_ERROR(AddKnownValues(window.bytes));
      JOIST_RETURN_IF_ERROR(
          sorter_.Add({.key = window.bytes,
                       .subkey = subkey_.view(),
                       .values = side_.is_multimap ? value.value : value.element}));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AddKnownValues(std::string_view window) {
    const SideWindow* const known = side_.is_bounded ? nullptr : known_.Find(window);
    if (known == nullptr || !added_.insert(known).second) return absl::OkStatus();
    RunCursor cursor(known->pages);
    while (const Segment* stored = cursor.Next()) {
      Segment segment = *stored;
      segment.key = window;
      JOIST_RETURN_IF_ERROR(sorter_.Add(segment));
    }
    return cursor.status();
  }

  const SideInput& side_;
  const bool replaces_panes_;
  const SideView& known_;
  Sorter& sorter_;
  ByteWriter subkey_;
  absl::flat_hash_set<const SideWindow*> added_;
};

// Writes sorted segments to pages, of which each belongs to one window.
class IndexWriter {
 public:
  IndexWriter(const StageContext& context, const SideInput& side)
      : side_(side),
        replaces_panes_(ReplacesPanes(side)),
        writer_(
            context.blocks,
            std::min(side.is_multimap ? kMapPageBytes : kIterablePageBytes, context.memory.group),
            context.memory.staging) {}

  absl::Status Add(Segment segment) {
    if (windows_.empty() || windows_.back().window != segment.key) {
      JOIST_RETURN_IF_ERROR(writer_.EndPage());
      windows_.push_back({.window = std::string(segment.key)});
    } else if (IsReplaced(segment)) {
      return absl::OkStatus();
    }
    if (replaces_panes_) last_subkey_ = segment.subkey;
    if (writer_.page().empty()) windows_.back().first_keys.emplace_back(segment.subkey);
    segment.key = {};
    PutSegment(writer_.page(), segment);
    return writer_.EndRecord();
  }

  absl::StatusOr<std::vector<SideWindow>> Finish() {
    JOIST_ASSIGN_OR_RETURN(const std::vector<Page> pages, writer_.Finish());
    auto next = pages.begin();
    for (SideWindow& window : windows_) {
      const auto end = next + std::ssize(window.first_keys);
      window.pages.assign(next, end);
      next = end;
    }
    return std::move(windows_);
  }

 private:
  bool IsReplaced(const Segment& segment) const {
    return replaces_panes_ && segment.subkey != last_subkey_ &&
           MapKeyOf(side_, segment) == MapKeyOf(side_, {.subkey = last_subkey_});
  }

  const SideInput& side_;
  const bool replaces_panes_;
  PageWriter writer_;
  std::vector<SideWindow> windows_;
  std::string last_subkey_;
};

}  // namespace

bool FiresEarly(const SideInput& side) {
  return !side.is_bounded && HasEarlyFirings(side.windowing.trigger);
}

std::string_view MapKeyOf(const SideInput& side, const Segment& segment) {
  const size_t rank_bytes = ReplacesPanes(side) ? kPaneRankBytes : 0;
  return segment.subkey.substr(0, segment.subkey.size() - rank_bytes);
}

absl::StatusOr<std::vector<SideWindow>> IndexSideInput(const StageContext& context,
                                                       size_t side_input, const SideView& known,
                                                       const std::vector<Block>& blocks) {
  const SideInput& side = context.stage.side_inputs[side_input];
  Sorter sorter(context.blocks, context.memory.sorting, Windowing::OutputTime::kEndOfWindow);
  SideSorter input(side, known, sorter);
  const auto add = [&](const WindowedValueView& value) { return input.Add(value); };
  JOIST_RETURN_IF_ERROR(ForEachValue(blocks, context.side_layouts[side_input], add));
  JOIST_RETURN_IF_ERROR(sorter.Finish());

  IndexWriter writer(context, side);
  const std::unique_ptr<SegmentCursor> cursor = sorter.NewCursor();
  while (const Segment* segment = cursor->Next()) JOIST_RETURN_IF_ERROR(writer.Add(*segment));
  JOIST_RETURN_IF_ERROR(cursor->status());
  return writer.Finish();
}

}  // namespace joist::internal
