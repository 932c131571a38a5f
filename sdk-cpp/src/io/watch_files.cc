#include <algorithm>
#include <set>

#include "io/read_text.h"
#include "joist/internal/steps.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist::internal {
namespace {

struct Sightings {
  std::set<std::string> paths;
  Timestamp last_poll = Timestamp::Min();
  std::optional<Timestamp> quiet_since;
};

struct PollFiles {
  using Poll = SourceStep<Sightings, FileInfo>;

  static constexpr bool kIsUnbounded = true;

  static Poll InitialRestriction(const Bytes& /*impulse*/) { return {.next = Sightings()}; }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<Poll>& tracker,
                       WatermarkEstimator& watermark, Emitter<FileInfo>& emit) const {
    const std::optional<Sightings> next =
        TakeStep(tracker, emit, [this](Sightings seen) { return FindNew(std::move(seen)); });
    if (!next) return Continuation::Stop();
    watermark.Advance(next->last_poll);
    return Continuation::Resume(interval);
  }

  Poll FindNew(Sightings seen) const {
    const Timestamp now = std::max(WallTime(), seen.last_poll);  // The clock may be set back.
    Poll poll;
    for (FileInfo& file : FileSystemFor(glob).Match(glob)) {
      if (seen.paths.insert(file.path).second) poll.items.emplace_back(now, std::move(file));
    }
    const Timestamp quiet_since = poll.items.empty() ? seen.quiet_since.value_or(now) : now;
    if (!quiet_period || now - quiet_since < *quiet_period) {
      poll.next = Sightings{std::move(seen.paths), now, quiet_since};
    }
    return poll;
  }

  std::string glob;
  Duration interval{0};
  std::optional<Duration> quiet_period;
};

}  // namespace

PCollection<FileInfo> WatchFiles(const PBegin& begin, const std::string& glob, Duration interval,
                                 std::optional<Duration> quiet_period) {
  Graph& graph = Access::GraphOf(begin);
  if (interval <= Duration(0)) graph.Refuse("Watching needs a positive interval");
  if (quiet_period && *quiet_period < Duration(0)) {
    graph.Refuse("the quiet period cannot be negative");
  }
  return begin | Impulse() | Named("Watch", ParDo(PollFiles{glob, interval, quiet_period}));
}

}  // namespace joist::internal
