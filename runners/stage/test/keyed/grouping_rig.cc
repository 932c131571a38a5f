#include "keyed/grouping_rig.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/wire.h"

namespace joist::internal::keyed_test {
namespace {

Stage GroupingStage(Windowing windowing) {
  Stage stage = KeyedStage(Stage::Kind::kGrouping, std::move(windowing));
  if (stage.windowing.merging == Windowing::Merging::kBySdk) stage.merge_windows = SdkProgram{};
  return stage;
}

std::string ReadPane(ByteReader& in) {
  const Timestamp time = GetTimestamp(in);
  if (in.GetBigEndian<uint32_t>() != 1) in.Fail();
  const IntervalWindow window = GetIntervalWindow(in);
  const PaneInfo pane = GetPane(in);
  const std::string_view key = in.GetBytes();
  std::vector<int64_t> values;
  ReadIterable(in, [&] { values.push_back(static_cast<int64_t>(in.GetVarint())); });
  if (!in.ok() || pane.is_first != (pane.index == 0)) FAIL("a pane is malformed");
  return DescribePane(key, window, std::move(values), time, pane);
}

void PutWindows(ByteWriter& out, const std::vector<IntervalWindow>& windows) {
  out.PutBigEndian(static_cast<uint32_t>(windows.size()));
  for (const IntervalWindow& window : windows) PutIntervalWindow(out, window);
}

void PutMerges(ByteWriter& out, std::vector<IntervalWindow> windows) {
  std::sort(windows.begin(), windows.end());
  std::vector<std::pair<IntervalWindow, std::vector<IntervalWindow>>> runs;
  for (const IntervalWindow& window : windows) {
    if (runs.empty() || !runs.back().first.Overlaps(window)) runs.push_back({window, {}});
    runs.back().first.end = std::max(runs.back().first.end, window.end);
    runs.back().second.push_back(window);
  }
  std::vector<IntervalWindow> unmerged;
  for (const auto& [merged, parts] : runs) {
    if (parts.size() == 1) unmerged.push_back(merged);
  }
  PutWindows(out, unmerged);
  out.PutBigEndian(static_cast<uint32_t>(runs.size() - unmerged.size()));
  for (const auto& [merged, parts] : runs) {
    if (parts.size() == 1) continue;
    PutIntervalWindow(out, merged);
    PutWindows(out, parts);
  }
}

}  // namespace

std::string DescribePane(std::string_view key, const IntervalWindow& window,
                         std::vector<int64_t> values, Timestamp time, const PaneInfo& pane) {
  constexpr std::array kTimings = {"early", "on_time", "late", "unknown"};
  std::sort(values.begin(), values.end());
  return Format("{} [{},{}) {{{}}} @{} {} {}/{}{}", key, window.start.millis(), window.end.millis(),
                absl::StrJoin(values, ","), time.millis(),
                kTimings.at(static_cast<size_t>(pane.timing)), pane.index,
                pane.non_speculative_index, pane.is_last ? " last" : "");
}

std::string MergeOverlappingInSdk(std::string_view request) {
  ByteWriter out;
  for (ByteReader in(request); !in.done();) {
    const char* const start = in.position();
    GetTimestamp(in);
    in.GetBigEndian<uint32_t>();
    GetPane(in);
    in.GetBytes();
    out.PutRaw(in.Since(start));
    std::vector<IntervalWindow> windows;
    ReadIterable(in, [&] { windows.push_back(GetIntervalWindow(in)); });
    PutMerges(out, std::move(windows));
  }
  return out.Release();
}

GroupingRig::GroupingRig(Windowing windowing) : KeyedRig(GroupingStage(std::move(windowing))) {
  sdk = MergeOverlappingInSdk;
}

Panes GroupingRig::TakePanes() {
  std::sort(committed_.begin(), committed_.end());
  return std::exchange(committed_, {});
}

void GroupingRig::Attempt(KeyedStep& step) {
  attempted_.clear();
  while (const std::optional<InputChunk> chunk = Checked(step.NextInput())) {
    int64_t count = 0;
    for (ByteReader in(chunk->bytes); !in.done(); ++count) attempted_.push_back(ReadPane(in));
    if (count != chunk->count) FAIL("a chunk has the wrong count");
    ++chunks_;
  }
}

void GroupingRig::OnCommitted() {
  committed_.insert(committed_.end(), attempted_.begin(), attempted_.end());
}

}  // namespace joist::internal::keyed_test
