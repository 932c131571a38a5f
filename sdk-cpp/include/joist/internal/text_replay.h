// Replays text files as a stream. One step hands out small ranges, earliest first, each stamped
// with a time that none of its lines precedes. Another reads them in parallel. The runner holds
// the watermark at the stamp of every range that is not yet committed, so it follows the committed
// prefix, and it asks a source for more only when a worker is free.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/internal/steps.h"
#include "joist/io/file_system.h"
#include "joist/io/file_transforms.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist::internal {

// The lines of a file that start within `range`.
struct FileRange {
  FileInfo file;
  OffsetRange range;
};

PCollection<std::string> ReadRanges(const PCollection<FileRange>& ranges,
                                    const TextOptions& options);

// The part of a file that has not been handed out.
struct ReplayCursor {
  FileInfo file;
  int64_t offset = 0;
  Timestamp earliest = Timestamp::Min();  // No line from `offset` on is earlier.
};

using ReplayCursors = std::vector<ReplayCursor>;  // Never empty. A heap, with the earliest first.
using ReplayStep = SourceStep<ReplayCursors, FileRange>;

// Gives a time that neither this line nor any after it precedes.
using LineBound = std::function<Timestamp(std::string_view line)>;

ReplayStep StartReplay(const std::string& glob, const TextOptions& options, const LineBound& bound);
ReplayStep AdvanceReplay(ReplayCursors cursors, const TextOptions& options, const LineBound& bound);

template <typename Fn>
struct HandOutRanges {
  static constexpr bool kIsUnbounded = true;

  ReplayStep InitialRestriction(const Bytes& /*impulse*/) {
    return StartReplay(glob, options, Bound());
  }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<ReplayStep>& tracker,
                       WatermarkEstimator& watermark, Emitter<FileRange>& emit) {
    const auto rest = TakeStep(tracker, emit, [this](ReplayCursors cursors) {
      return AdvanceReplay(std::move(cursors), options, Bound());
    });
    if (!rest) return Continuation::Stop();
    watermark.Advance(rest->front().earliest);
    return Continuation::Resume();
  }

  LineBound Bound() {
    return [this](std::string_view line) { return time_of(line) - disorder; };
  }

  std::string glob;
  TextOptions options;
  Fn time_of;
  Duration disorder{0};
};

template <typename Fn>
struct StampLine {
  void Process(std::string_view line, Emitter<std::string>& emit) { emit.At(time_of(line), line); }

  Fn time_of;
};

template <typename Fn>
class ReplayedText : public BuiltIn {
 public:
  ReplayedText(std::string name, FileSource source, Fn time_of, Duration disorder)
      : BuiltIn(std::move(name)),
        source_(std::move(source)),
        time_of_(std::move(time_of)),
        disorder_(disorder) {
    CheckCanTravel<Fn>();
    static_assert(std::is_invocable_r_v<Timestamp, Fn&, std::string_view>,
                  "Replaying takes a function from a std::string_view to a Timestamp.");
  }

  PCollection<std::string> Expand(const PBegin& begin) const {
    Graph& graph = Access::GraphOf(begin);
    if (disorder_ < Duration(0)) graph.Refuse("the disorder cannot be negative");
    if (source_.poll_interval) graph.Refuse("it can be Watching or Replaying, but not both");
    const HandOutRanges<Fn> hand_out{CheckedGlob(graph, source_), source_.text, time_of_,
                                     disorder_};
    return ReadRanges(begin | Impulse() | Named("Ranges", ParDo(hand_out)), source_.text) |
           Named("Timestamps", ParDo(StampLine<Fn>{time_of_}));
  }

 private:
  FileSource source_;
  Fn time_of_;
  Duration disorder_;
};

}  // namespace joist::internal
