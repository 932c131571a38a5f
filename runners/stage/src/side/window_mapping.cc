#include "side/window_mapping.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "bundle/sdk_questions.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "storage/block_builder.h"
#include "storage/compact_pages.h"

namespace joist::internal {
namespace {

// The distinct windows of the main input, numbered in order of appearance.
struct MainWindows {
  std::vector<std::string> list;
  std::vector<Timestamp> ends;  // Their last instants.
  absl::flat_hash_map<std::string, size_t> numbers;
};

absl::StatusOr<MainWindows> CollectWindows(const Stage& stage, const WindowedValueLayout& layout,
                                           const std::vector<Block>& blocks) {
  MainWindows windows;
  const auto collect = [&](const WindowedValueView& value) {
    for (const WindowView& window : value.windows) {
      if (windows.numbers.try_emplace(ToAbsl(window.bytes), windows.list.size()).second) {
        windows.list.emplace_back(window.bytes);
        windows.ends.push_back(window.max_timestamp);
      }
    }
    return absl::OkStatus();
  };
  JOIST_RETURN_IF_ERROR(ForEachInputValue(stage, blocks, layout, collect));
  return windows;
}

// Appends to each of `mapped` the side window of the main window at the same index.
absl::Status MapWindows(const StageContext& context, size_t side_input,
                        const std::vector<std::string>& windows, SdkCaller& sdk,
                        std::vector<std::vector<MappedWindow>>& mapped) {
  const SideInput& side = context.stage.side_inputs[side_input];
  const std::string what =
      Format("The window mapping for the side input '{}' of '{}'", side.name, side.transform_id);
  if (!side.mapping.program) return absl::InvalidArgumentError(Format("{} is missing.", what));

  SdkQuestions questions;
  for (const std::string& window : windows) questions.Next().PutRaw(window);
  return std::move(questions).Ask(sdk, *side.mapping.program, what, [&](size_t i, ByteReader& in) {
    const WindowView window = context.side_layouts[side_input].window().Read(in);
    mapped[i].push_back({side_input, std::string(window.bytes), window.max_timestamp});
  });
}

// Whether a main window has expired, and a side window that it reads is gone.
absl::StatusOr<bool> IsTooLate(const Stage& stage, const std::vector<SideCutoff>& cutoffs,
                               Timestamp main_end, const std::vector<MappedWindow>& reads) {
  for (const MappedWindow& read : reads) {
    const SideCutoff& cutoff = cutoffs[read.side_input];
    if (read.max_timestamp >= cutoff.side_end) continue;
    if (main_end <= cutoff.main_end) return true;
    const SideInput& side = stage.side_inputs[read.side_input];
    return absl::FailedPreconditionError(Format(
        "The window mapping for the side input '{}' of '{}' went back to a window that has been "
        "freed. Map later windows to later ones, or raise the main input's allowed lateness.",
        side.name, side.transform_id));
  }
  return false;
}

// Adds one WaitingBlock for each distinct list of `mapped`, and returns which one each main window
// has. A window that is too late has none.
absl::StatusOr<std::vector<std::optional<size_t>>> AssignBlocks(
    const Stage& stage, const std::vector<SideCutoff>& cutoffs, const MainWindows& mains,
    std::vector<std::vector<MappedWindow>> mapped, std::vector<WaitingBlock>& waiting) {
  std::vector<std::optional<size_t>> assigned(mapped.size());
  std::map<std::string, size_t> by_windows;
  for (size_t i = 0; i < mapped.size(); ++i) {
    JOIST_ASSIGN_OR_RETURN(const bool is_late, IsTooLate(stage, cutoffs, mains.ends[i], mapped[i]));
    if (is_late) continue;
    std::string joined;
    for (const MappedWindow& window : mapped[i]) joined += window.window;
    const auto [entry, is_new] = by_windows.try_emplace(std::move(joined), waiting.size());
    if (is_new) waiting.push_back({.windows = std::move(mapped[i])});
    Timestamp& main_end = waiting[entry->second].main_end;
    main_end = std::max(main_end, mains.ends[i]);
    assigned[i] = entry->second;
  }
  return assigned;
}

}  // namespace

absl::StatusOr<CommitRecord> DivideBySideWindows(const StageContext& context,
                                                 const WindowedValueLayout& layout,
                                                 const std::vector<size_t>& side_inputs,
                                                 const std::vector<SideCutoff>& cutoffs,
                                                 const std::vector<Block>& blocks, SdkCaller& sdk) {
  JOIST_ASSIGN_OR_RETURN(const MainWindows windows, CollectWindows(context.stage, layout, blocks));
  std::vector<std::vector<MappedWindow>> mapped(windows.list.size());
  for (const size_t side_input : side_inputs) {
    JOIST_RETURN_IF_ERROR(MapWindows(context, side_input, windows.list, sdk, mapped));
  }
  CommitRecord record;
  std::vector<WaitingBlock>& waiting = record.waiting;
  JOIST_ASSIGN_OR_RETURN(const std::vector<std::optional<size_t>> assigned,
                         AssignBlocks(context.stage, cutoffs, windows, std::move(mapped), waiting));

  const BlockShape shape = ShapeFor(context.plan, {.stage = context.stage.id});
  std::vector<BlockBuilder> builders(waiting.size(), BlockBuilder(shape, context.plan.key_groups));
  int64_t dropped = 0;
  const auto divide = [&](const WindowedValueView& value) {
    for (const WindowView& window : value.windows) {
      if (const std::optional<size_t> block = assigned[windows.numbers.at(ToAbsl(window.bytes))]) {
        builders[*block].AddInWindow(value, window.bytes);
      } else {
        ++dropped;
      }
    }
    return absl::OkStatus();
  };
  JOIST_RETURN_IF_ERROR(ForEachInputValue(context.stage, blocks, layout, divide));
  for (size_t i = 0; i < waiting.size(); ++i) {
    JOIST_ASSIGN_OR_RETURN(waiting[i].block, builders[i].Build(context.blocks));
  }
  CountDroppedLate(context.stage, dropped, record.metrics);
  return record;
}

}  // namespace joist::internal
