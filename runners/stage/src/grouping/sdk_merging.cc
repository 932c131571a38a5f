#include "grouping/sdk_merging.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bundle/sdk_questions.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

constexpr size_t kCallBytes = size_t{128} << 10;

struct KeyWindows {
  int64_t segments = 0;

  // Each window of the key, and the one that it is merged into, if any.
  std::map<std::string, std::optional<std::string>, std::less<>> merges;
};

// Reads the segments of one key, from `segment` on, and leaves that at the next key's first.
KeyWindows ReadKey(SegmentCursor& cursor, const Segment*& segment) {
  KeyWindows windows;
  const std::string key(segment->key);
  for (; segment != nullptr && segment->key == key; segment = cursor.Next()) {
    ++windows.segments;
    windows.merges.emplace_hint(windows.merges.end(), segment->subkey, std::nullopt);
  }
  return windows;
}

void WriteQuestion(const KeyWindows& windows, ByteWriter& out) {
  out.PutBigEndian(static_cast<uint32_t>(windows.merges.size()));
  for (const auto& [window, merge] : windows.merges) out.PutRaw(window);
}

void ReadAnswer(ByteReader& in, const WindowLayout& layout, KeyWindows& windows) {
  ReadIterable(in, [&] { layout.Read(in); });
  ReadIterable(in, [&] {
    const std::string_view merged = layout.Read(in).bytes;
    ReadIterable(in, [&] {
      const auto consumed = windows.merges.find(layout.Read(in).bytes);
      if (consumed == windows.merges.end() || consumed->second) return in.Fail();
      consumed->second = merged;
    });
  });
}

absl::Status CopyKey(SegmentCursor& cursor, const KeyWindows& windows, Sorter& merged) {
  for (int64_t i = 0; i < windows.segments; ++i) {
    const Segment* const next = cursor.Next();
    if (next == nullptr) return cursor.status();
    Segment segment = *next;
    if (const auto& merge = windows.merges.find(segment.subkey)->second) segment.subkey = *merge;
    JOIST_RETURN_IF_ERROR(merged.Add(segment));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MergeWindowsBySdk(const Stage& stage, const WindowLayout& layout, SdkCaller& sdk,
                               const Sorter& unmerged, Sorter& merged) {
  // One cursor runs ahead to collect windows, and the other follows with the values.
  const std::unique_ptr<SegmentCursor> scout = unmerged.NewCursor();
  const std::unique_ptr<SegmentCursor> follower = unmerged.NewCursor();
  const std::string what = Format("The window function of '{}'", stage.name);
  for (const Segment* segment = scout->Next(); segment != nullptr;) {
    std::vector<KeyWindows> keys;
    SdkQuestions questions;
    while (segment != nullptr && questions.bytes() < kCallBytes) {
      keys.push_back(ReadKey(*scout, segment));
      WriteQuestion(keys.back(), questions.Next());
    }
    JOIST_RETURN_IF_ERROR(std::move(questions).Ask(
        sdk, *stage.merge_windows, what,
        [&](size_t key, ByteReader& in) { ReadAnswer(in, layout, keys[key]); }));
    for (const KeyWindows& key : keys) JOIST_RETURN_IF_ERROR(CopyKey(*follower, key, merged));
  }
  return scout->status();
}

}  // namespace joist::internal
