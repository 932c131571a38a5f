#include "side/window_mapping.h"

#include <map>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "bundle/sdk_questions.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "storage/block_builder.h"
#include "storage/pages.h"

namespace joist::internal {
namespace {

// The distinct windows of the main input, numbered in order of appearance.
struct MainWindows {
  std::vector<std::string> list;
  absl::flat_hash_map<std::string, size_t> numbers;
};

absl::StatusOr<MainWindows> CollectWindows(const WindowedValueLayout& layout,
                                           const std::vector<Block>& blocks) {
  MainWindows windows;
  JOIST_RETURN_IF_ERROR(ForEachValue(blocks, layout, [&](const WindowedValueView& value) {
    for (const WindowView& window : value.windows) {
      if (windows.numbers.try_emplace(ToAbsl(window.bytes), windows.list.size()).second) {
        windows.list.emplace_back(window.bytes);
      }
    }
    return absl::OkStatus();
  }));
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

// Adds one WaitingBlock for each distinct list of `mapped`, and returns which one each list has.
std::vector<size_t> AssignBlocks(std::vector<std::vector<MappedWindow>> mapped,
                                 std::vector<WaitingBlock>& waiting) {
  std::vector<size_t> assigned;
  std::map<std::string, size_t> by_windows;
  for (std::vector<MappedWindow>& windows : mapped) {
    std::string joined;
    for (const MappedWindow& window : windows) joined += window.window;
    const auto [entry, is_new] = by_windows.try_emplace(std::move(joined), waiting.size());
    if (is_new) waiting.push_back({.windows = std::move(windows)});
    assigned.push_back(entry->second);
  }
  return assigned;
}

}  // namespace

absl::StatusOr<std::vector<WaitingBlock>> DivideBySideWindows(
    const StageContext& context, const WindowedValueLayout& layout,
    const std::vector<size_t>& side_inputs, const std::vector<Block>& blocks, SdkCaller& sdk) {
  JOIST_ASSIGN_OR_RETURN(const MainWindows windows, CollectWindows(layout, blocks));
  std::vector<std::vector<MappedWindow>> mapped(windows.list.size());
  for (const size_t side_input : side_inputs) {
    JOIST_RETURN_IF_ERROR(MapWindows(context, side_input, windows.list, sdk, mapped));
  }
  std::vector<WaitingBlock> waiting;
  const std::vector<size_t> assigned = AssignBlocks(std::move(mapped), waiting);

  const BlockShape shape = ShapeFor(context.plan, {.stage = context.stage.id});
  std::vector<BlockBuilder> builders(waiting.size(), BlockBuilder(shape, context.plan.key_groups));
  JOIST_RETURN_IF_ERROR(ForEachValue(blocks, layout, [&](const WindowedValueView& value) {
    for (const WindowView& window : value.windows) {
      builders[assigned[windows.numbers.at(ToAbsl(window.bytes))]].AddInWindow(value, window.bytes);
    }
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < waiting.size(); ++i) {
    JOIST_ASSIGN_OR_RETURN(waiting[i].block, builders[i].Build(context.blocks));
  }
  return waiting;
}

}  // namespace joist::internal
