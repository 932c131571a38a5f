#include "steps/sources.h"

#include <thread>

#include "joist/model/check.h"
#include "joist/testing/test_stream.h"
#include "joist/transforms/create.h"
#include "steps/text.h"

namespace joist::internal::conformance {
namespace {

constexpr Duration kPollPeriod{20};

// One word of a script.
struct Event {
  std::string verb;  // Empty for a row.
  std::string argument;
  Row row;
  Timestamp time;
};

Event ParseEvent(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos) {
    const Lines parts = Words(word, ':');
    return {.verb = parts.front(), .argument = parts.back()};
  }
  const size_t at = std::min(word.find('@'), word.size());
  return {.row = {word.substr(0, equals), word.substr(equals + 1, at - equals - 1)},
          .time = at < word.size() ? ParseTime(word.substr(at + 1)) : Timestamp()};
}

struct EmitRows {
  void Process(const Bytes& /*impulse*/, Emitter<Row>& emit) const {
    for (const std::string& word : words) {
      const Event event = ParseEvent(word);
      JOIST_CHECK(event.verb.empty(), "a bounded script has only rows");
      emit.At(event.time, event.row);
    }
  }

  Lines words;
};

class InOrderTracker;

// Positions that can be checkpointed but not shared out, so they are done in order.
struct InOrder {
  using Tracker = InOrderTracker;

  OffsetRange range;
};

class InOrderTracker : public OffsetRangeTracker {
 public:
  explicit InOrderTracker(const InOrder& positions) : OffsetRangeTracker(positions.range) {}

  std::optional<InOrder> TrySplit(double fraction) {
    if (fraction > 0) return std::nullopt;
    const std::optional<OffsetRange> rest = OffsetRangeTracker::TrySplit(0);
    return rest ? std::optional(InOrder{*rest}) : std::nullopt;
  }

  InOrder restriction() const { return {OffsetRangeTracker::restriction()}; }
};

struct PlayLive {
  static constexpr bool kIsUnbounded = true;

  InOrder InitialRestriction(const Bytes& /*impulse*/) const {
    return {{0, static_cast<int64_t>(words.size())}};
  }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<InOrder>& tracker,
                       WatermarkEstimator& watermark, Emitter<Row>& emit) const {
    for (int64_t i = tracker.restriction().range.begin; i < tracker.restriction().range.end;) {
      const Event event = ParseEvent(words[i]);
      if (event.verb == "await" && !witness.HasMark(event.argument)) {
        return Continuation::Resume(kPollPeriod);
      }
      if (event.verb == "spin" && !witness.HasMark(event.argument)) {
        std::this_thread::sleep_for(kPollPeriod);
        continue;
      }
      if (!tracker.TryClaim(i++)) break;
      if (event.verb.empty()) emit.At(event.time, event.row);
      if (event.verb == "watermark") watermark.Advance(ParseTime(event.argument));
      if (event.verb == "pause") return Continuation::Resume(kPollPeriod);
    }
    return Continuation::Stop();
  }

  Lines words;
  Witness witness;
};

}  // namespace

Step Given(const std::string& script) {
  return Step([script](const Scene& scene) {
    return scene.pipeline | Impulse() | ParDo(EmitRows{Words(script, ' ')});
  });
}

Step Scripted(const std::string& script) {
  TestStream<Row> stream;
  for (const std::string& word : Words(script, ' ')) {
    const Event event = ParseEvent(word);
    if (event.verb == "watermark") {
      stream.AdvanceWatermark(ParseTime(event.argument));
    } else if (event.verb == "clock") {
      stream.AdvanceProcessingTime(Duration(std::stoll(event.argument)));
    } else {
      JOIST_CHECK(event.verb.empty(), "a TestStream cannot pause or wait");
      stream.Add(event.time, {event.row});
    }
  }
  return Step([stream](const Scene& scene) { return scene.pipeline | stream; });
}

Step Live(const std::string& script) {
  return Step([script](const Scene& scene) {
    return scene.pipeline | Impulse() | ParDo(PlayLive{Words(script, ' '), scene.witness});
  });
}

}  // namespace joist::internal::conformance
