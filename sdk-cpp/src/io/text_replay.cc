#include "joist/internal/text_replay.h"

#include <algorithm>

#include "io/read_text.h"

namespace joist::internal {
namespace {

constexpr int64_t kLeastRangeBytes = int64_t{16} << 10;
constexpr int64_t kMostRangeBytes = int64_t{12} << 20;
constexpr int64_t kRangesPerFile = 256;
constexpr int64_t kRangesPerDoubling = 16;

bool IsLater(const ReplayCursor& a, const ReplayCursor& b) { return a.earliest > b.earliest; }

// Adds the cursor to the heap, unless its file has no more lines.
void Enqueue(ReplayCursor cursor, const TextOptions& options, const LineBound& bound,
             ReplayCursors& cursors) {
  if (cursor.offset >= cursor.file.size) return;
  const std::optional<std::string> line = FirstLineFrom(cursor.file, options, cursor.offset);
  // Without a line the rest is still read, which reports a file that has become shorter.
  if (line) cursor.earliest = std::max(cursor.earliest, bound(*line));
  cursors.push_back(std::move(cursor));
  std::push_heap(cursors.begin(), cursors.end(), IsLater);
}

}  // namespace

ReplayStep StartReplay(const std::string& glob, const TextOptions& options,
                       const LineBound& bound) {
  ReplayCursors cursors;
  for (FileInfo& file : MatchSome(glob))
    Enqueue({.file = std::move(file)}, options, bound, cursors);
  if (cursors.empty()) return {};
  return {.next = std::move(cursors)};
}

ReplayStep AdvanceReplay(ReplayCursors cursors, const TextOptions& options,
                         const LineBound& bound) {
  ReplayStep step;
  for (int64_t bytes = 0; bytes < kLeastRangeBytes && !cursors.empty();) {
    std::pop_heap(cursors.begin(), cursors.end(), IsLater);
    ReplayCursor cursor = std::move(cursors.back());
    cursors.pop_back();

    const int64_t size = cursor.file.size;
    // The first results come early, and later each round of bundles pays for more lines.
    const int64_t wanted = std::max(size / kRangesPerFile, cursor.offset / kRangesPerDoubling);
    const int64_t length = std::clamp(wanted, kLeastRangeBytes, kMostRangeBytes);
    const OffsetRange range{cursor.offset, std::min(cursor.offset + length, size)};
    step.items.emplace_back(cursor.earliest, FileRange{cursor.file, range});
    bytes += range.end - range.begin;
    cursor.offset = range.end;
    Enqueue(std::move(cursor), options, bound, cursors);
  }
  if (!cursors.empty()) step.next = std::move(cursors);
  return step;
}

}  // namespace joist::internal
