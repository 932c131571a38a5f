// Draining the built-in sources. Each job sends itself SIGUSR1 when it has seen some input.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <numeric>

#include "catch.h"
#include "engines.h"
#include "joist/internal/embedded_server.h"
#include "joist/joist.h"
#include "surroundings.h"

namespace joist {
namespace {

using std::chrono::hours;
using std::chrono::seconds;
using test::ScratchDirectory;
using Numbers = std::vector<int64_t>;

struct DrainAt {
  std::string operator()(int64_t number) const {
    if (number == trigger) kill(getpid(), SIGUSR1);
    return std::to_string(number);
  }

  int64_t trigger = 0;
};

struct Parse {
  int64_t operator()(std::string_view line) const { return std::stoll(std::string(line)); }
};

Numbers NumbersIn(const ScratchDirectory& directory) {
  Numbers numbers;
  for (const std::string& line : directory.Lines()) numbers.push_back(Parse()(line));
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

Numbers Below(size_t end) {
  Numbers numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::string LinesBelow(size_t end) {
  std::string text;
  for (const int64_t number : Below(end)) text += std::to_string(number) + "\n";
  return text;
}

// What reaches the files from a window that only the drain can end.
Numbers Drain(const Pipeline& pipeline, const PCollection<int64_t>& numbers, int64_t trigger) {
  const ScratchDirectory output;
  numbers | Map(DrainAt{trigger}) | WindowInto(GlobalWindows()).Triggering(Never()) |
      WriteText(output / "part");
  const PipelineResult result = pipeline.Run();
  CAPTURE(pipeline.options().engine, result.error);
  REQUIRE(result.state == PipelineResult::State::kDrained);
  return NumbersIn(output);
}

TEST_CASE("a drain ends a sequence that has a rate, and leaves no gap") {
  const Pipeline pipeline(test::OnEachEngine());
  const Numbers read =
      Drain(pipeline, pipeline | GenerateSequence(0).WithRate(500, seconds(1)), 20);
  CHECK(read.size() > 20);
  CHECK(read == Below(read.size()));
}

TEST_CASE("a drain does not wait for the next periodic impulse, and finishes a bounded sequence") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto tick =
      pipeline | PeriodicImpulse(hours(1)) | Map([](Timestamp) { return int64_t{0}; });
  const auto all = tick | Flatten(pipeline | GenerateSequence(1, 5000));
  CHECK(Drain(pipeline, all, 0) == Below(5000));
}

TEST_CASE("a drain stops watching, and reads the files that were found to their ends") {
  const Pipeline pipeline(test::OnEachEngine());
  const ScratchDirectory input;
  const auto lines = pipeline | ReadText(input.Write("a", LinesBelow(3000))).Watching(hours(1));
  CHECK(Drain(pipeline, lines | Map(Parse()), 0) == Below(3000));
}

struct TimeOfLine {
  Timestamp operator()(std::string_view line) const { return Timestamp::FromMillis(Parse()(line)); }
};

TEST_CASE("a drain ends a replay at the end of a line, and leaves no gap") {
  constexpr size_t kLines = 400'000;
  const Pipeline pipeline({.parallelism = 1});
  const ScratchDirectory input;
  const ReadText source(input.Write("a", LinesBelow(kLines)));
  const auto lines = pipeline | source.Replaying(TimeOfLine(), Duration(0));
  const Numbers read = Drain(pipeline, lines | Map(Parse()), 0);
  CHECK((!read.empty() && read.size() < kLines));
  CHECK(read == Below(read.size()));
}

struct Heartbeat {
  void Process(const std::pair<int64_t, int64_t>& /*entry*/, Emitter<int64_t>& /*emit*/) {
    beat.SetAfter(hours(1));
    kill(getpid(), SIGUSR1);
  }
  void OnTimer(const int64_t& /*key*/) { beat.SetAfter(hours(1)); }
  static void OnWindowExpiration(const int64_t& key, Emitter<int64_t>& emit) { emit(key); }

  ProcessingTimer beat{"beat"};
};

TEST_CASE("a processing-time timer that always sets itself again does not keep a drain waiting") {
  const Pipeline pipeline;
  const auto keys = pipeline | GenerateSequence(7).WithRate(1, hours(1)) |
                    WithKeys([](int64_t number) { return number; }) | ParDo(Heartbeat());
  CHECK(Drain(pipeline, keys, -1) == Numbers{7});
}

// Emits nothing until it is drained, and then three numbers.
struct LastWords {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) { return {0, 1'000'000}; }

  static std::optional<OffsetRange> Truncate(const Bytes& /*impulse*/, const OffsetRange& range) {
    return OffsetRange{range.begin, range.begin + 3};
  }

  static Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                              Emitter<int64_t>& emit) {
    const OffsetRange range = tracker.restriction();
    if (range.end > 3) return Continuation::Resume(hours(1));
    if (tracker.TryClaim(range.begin)) emit(range.begin);
    return Continuation::Resume();
  }
};

TEST_CASE("a detached job is drained through its result, as far as its source chooses") {
  const absl::StatusOr<internal::EmbeddedServer> server =
      internal::StartEmbeddedServer({}, /*needs_token=*/false);
  REQUIRE(server.ok());
  const ScratchDirectory output;
  const Pipeline pipeline({.job_endpoint = server->endpoint, .detach = true});
  pipeline | Impulse() | ParDo(LastWords()) | Map(DrainAt{-1}) | WriteText(output / "part");

  const PipelineResult detached = pipeline.Run();
  REQUIRE(detached.state == PipelineResult::State::kDetached);
  const PipelineResult drained = detached.Drain();

  CAPTURE(drained.error);
  CHECK(drained.state == PipelineResult::State::kDrained);
  CHECK(NumbersIn(output) == Below(3));
  CHECK_THAT(drained.Drain().error, test::HasText("only a detached job"));
}

}  // namespace
}  // namespace joist
