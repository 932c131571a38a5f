#include "grouping/sdk_merging.h"

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bundle/merge_question.h"
#include "bundle/sdk_questions.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr size_t kCallBytes = size_t{128} << 10;

struct KeyWindows {
  int64_t segments = 0;
  MergeQuestion question;
};

// Reads the segments of one key, from `segment` on, and leaves that at the next key's first.
KeyWindows ReadKey(SegmentCursor& cursor, const Segment*& segment) {
  KeyWindows windows;
  const std::string key(segment->key);
  for (; segment != nullptr && segment->key == key; segment = cursor.Next()) {
    ++windows.segments;
    windows.question.Add(segment->subkey);
  }
  return windows;
}

absl::Status CopyKey(SegmentCursor& cursor, const KeyWindows& windows, Sorter& merged) {
  for (int64_t i = 0; i < windows.segments; ++i) {
    const Segment* const next = cursor.Next();
    if (next == nullptr) return cursor.status();
    Segment segment = *next;
    segment.subkey = windows.question.MergedInto(segment.subkey);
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
      keys.back().question.Write(questions.Next());
    }
    JOIST_RETURN_IF_ERROR(std::move(questions).Ask(
        sdk, *stage.merge_windows, what,
        [&](size_t key, ByteReader& in) { keys[key].question.ReadAnswer(in, layout); }));
    for (const KeyWindows& key : keys) JOIST_RETURN_IF_ERROR(CopyKey(*follower, key, merged));
  }
  return scout->status();
}

}  // namespace joist::internal
