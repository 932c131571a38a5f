// The sessions of the Dataflow paper's retraction example, and what follows from them.
#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "beam/job_api.pb.h"
#include "catch.h"
#include "engines.h"
#include "joist/joist.h"
#include "submit/submission.h"

namespace joist {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using Entry = std::pair<std::string, int64_t>;
using Events = std::vector<std::pair<Timestamp, Entry>>;
using Lines = std::vector<std::string>;
using Sums = RetractingTable<std::string, int64_t>;
using Texts = RetractingTable<int64_t, std::string>;

template <typename Transform, typename Input>
concept Accepts = requires(const Transform& transform, const Input& in) { transform.Expand(in); };

static_assert(Accepts<WriteText, PCollection<std::string>>);
static_assert(!Accepts<WriteText, RetractingCollection<std::string>>);
static_assert(!std::is_constructible_v<PCollection<Entry>, Sums>);

Timestamp At(int64_t second) { return Timestamp() + seconds(second); }

// The paper's user is "a". The events come in these four steps.
const Events kFirst = {{At(30), {"a", 5}}, {At(10), {"b", 2}}};
const Events kSecond = {{At(140), {"a", 7}},
                        {At(220), {"a", 3}},
                        {At(250), {"a", 4}},
                        {At(275), {"a", 3}},
                        {At(400), {"b", 20}}};
const Events kEight = {{At(185), {"a", 8}}};
const Events kLateNine = {{At(85), {"a", 9}}};

PCollection<Entry> Streamed(const Pipeline& pipeline) {
  TestStream<Entry> stream;
  stream.Add(kFirst).AdvanceWatermark(At(100));
  stream.Add(kSecond).AdvanceProcessingTime(minutes(2));
  stream.Add(kEight).AdvanceProcessingTime(minutes(2)).AdvanceWatermark(At(340));
  stream.Add(kLateNine);
  return pipeline | stream;
}

PCollection<Entry> Bounded(const Pipeline& pipeline) {
  Events all;
  for (const Events& step : {kFirst, kSecond, kEight, kLateNine}) {
    all.insert(all.end(), step.begin(), step.end());
  }
  return pipeline | Create(all) |
         WithTimestamps([](const std::pair<Timestamp, Entry>& event) { return event.first; }) |
         Values();
}

// In the end: 39 in [30, 335) for "a"; 2 in [10, 70) and 20 in [400, 460) for "b".
Sums SessionSums(const PCollection<Entry>& events) {
  const Trigger trigger = AfterWatermark()
                              .WithEarlyFirings(AfterProcessingTime(minutes(1)))
                              .WithLateFirings(AfterCount(1));
  return events |
         WindowInto(Sessions{minutes(1)})
             .Triggering(trigger)
             .WithAllowedLateness(minutes(10))
             .WithEmptyPanes({.on_time = false}) |
         WithRetractions() | CombinePerKey(Sum());
}

// One window, which fires for each change.
auto Together() { return WindowInto(GlobalWindows()).Triggering(Always()); }

std::string ShowWindow(const IntervalWindow& window) {
  return "[" + std::to_string(window.start.millis() / 1000) + ", " +
         std::to_string(window.end.millis() / 1000) + ")";
}

struct ShowEntry {
  std::string operator()(const Entry& entry) const {
    return entry.first + " " + std::to_string(entry.second);
  }
};

// Adds up the changes with ordinary transforms.
void ExpectNet(const RetractingCollection<std::string>& lines, const Lines& expected) {
  std::vector<Entry> once_each;
  for (const std::string& line : expected) once_each.emplace_back(line, 1);
  lines | ToChanges() | Map([](const Change<std::string>& change) {
    return Entry(change.value, change.is_retraction ? -1 : 1);
  }) | WindowInto(GlobalWindows()) |
      CombinePerKey(Sum()) | Filter([](const Entry& net) { return net.second != 0; }) |
      AssertThat(HasElements(once_each));
}

// The embedded harness runs in this process.
std::mutex seen_mutex;
Lines seen;  // Guarded by seen_mutex.

struct Record {
  void Process(const Change<Entry>& change, const ElementInfo& info) const {
    if (change.value.first != "a") return;
    const std::lock_guard lock(seen_mutex);
    seen.push_back((change.is_retraction ? "retract " : "emit ") +
                   std::to_string(change.value.second) + " in " + ShowWindow(info.window));
  }
};

Lines ChangesOfPaper(const Pipeline& pipeline, const PCollection<Entry>& events) {
  SessionSums(events) | ToChanges() | ParDo(Record());
  test::CheckSucceeds(pipeline);
  const std::lock_guard lock(seen_mutex);
  return std::exchange(seen, {});
}

TEST_CASE("a session retracts the panes that it replaces, then emits its own") {
  const Pipeline pipeline;
  CHECK(ChangesOfPaper(pipeline, Streamed(pipeline)) ==
        Lines{"emit 5 in [30, 90)", "emit 7 in [140, 200)", "emit 10 in [220, 335)",
              "retract 7 in [140, 200)", "retract 10 in [220, 335)", "emit 25 in [140, 335)",
              "retract 5 in [30, 90)", "retract 25 in [140, 335)", "emit 39 in [30, 335)"});
}

TEST_CASE("bounded input gives each retracting window one pane") {
  const Pipeline pipeline;
  CHECK(ChangesOfPaper(pipeline, Bounded(pipeline)) == Lines{"emit 39 in [30, 335)"});
}

// A user's transform of retracting collections.
struct CountByLength {
  static Sums Expand(const Sums& sums) {
    return sums | Map([](const Entry& /*sum*/, const ElementInfo& info) {
             return std::to_string((info.window.end - info.window.start) / seconds(1)) + "s";
           }) |
           Together() | Count();
  }
};

// For "a" this falls from 220 to 30, which no accumulator of a maximum could follow.
Sums LatestStarts(const Sums& sums) {
  return sums | Map([](const Entry& sum, const ElementInfo& info) {
           return Entry(sum.first, info.window.start.millis() / 1000);
         }) |
         Together() | Named("Latest", CombinePerKey(Max()));
}

Texts OwnersOf(const Sums& sums) {
  return sums | Map([](const Entry& sum) { return std::pair(sum.second, sum.first); }) | Together();
}

// A session has the sum 7 for a while.
Texts NamesOfNumbers(const Pipeline& pipeline) {
  const std::vector<std::pair<int64_t, std::string>> names = {{7, "seven"}, {39, "thirty-nine"}};
  return pipeline | Create(names) | Together() | WithRetractions();
}

struct ShowJoined {
  std::string operator()(const auto& row) const {
    using Text = std::optional<std::string>;
    const auto& [left, right] = row.second;
    return Text(left).value_or("nobody") + " has " + Text(right).value_or("no name");
  }
};

// Over the ends of everyone's sessions: 70, 90, 200, 335 and 460 are one chain, until the
// retraction at 200 splits it. The one at 90 comes when the watermark is past its own lateness.
RetractingCollection<std::string> SessionsOfSessions(const Sums& sums) {
  return sums | Values() | WindowInto(Sessions{seconds(140)}).Triggering(Always()) |
         CombineGlobally(Sum()).WithoutDefault() | Map([](int64_t sum, const ElementInfo& info) {
           return std::to_string(sum) + " in " + ShowWindow(info.window);
         });
}

TEST_CASE("groupings that follow a retracting one end with the batch answer") {
  const bool is_bounded = GENERATE(false, true);
  PipelineOptions options = test::OnEachEngine();
  options.mode = GENERATE("batch", "micro-batch", "streaming");
  CAPTURE(is_bounded, options.mode);
  const Pipeline pipeline(options);
  const Sums sums = SessionSums(is_bounded ? Bounded(pipeline) : Streamed(pipeline));

  ExpectNet(sums | CountByLength() | Map(ShowEntry()), {"60s 2", "305s 1"});
  ExpectNet(LatestStarts(sums) | Map(ShowEntry()), {"a 30", "b 400"});
  ExpectNet(
      OwnersOf(sums) | FullOuterJoin(NamesOfNumbers(pipeline)) | Map(ShowJoined()) | Distinct(),
      {"a has thirty-nine", "b has no name", "nobody has seven"});
  ExpectNet(SessionsOfSessions(sums), {"2 in [69, 209)", "59 in [334, 599)"});

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a join takes back the rows of a value that is retracted, on either side") {
  const Pipeline pipeline(test::OnEachEngine());
  const Texts owners = OwnersOf(SessionSums(Streamed(pipeline)));
  const Texts names = NamesOfNumbers(pipeline);

  ExpectNet(owners | InnerJoin(names) | Map(ShowJoined()), {"a has thirty-nine"});
  ExpectNet(owners | RightOuterJoin(names) | Map(ShowJoined()),
            {"a has thirty-nine", "nobody has seven"});
  ExpectNet(names | LeftOuterJoin(owners) | Map(ShowJoined()),
            {"thirty-nine has a", "seven has no name"});

  test::CheckSucceeds(pipeline);
}

TEST_CASE("retractions pass through Filter, FlatMap and Flatten, into groups of another key") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto sums = SessionSums(Streamed(pipeline)) | Map(ShowEntry());
  const auto words = sums | FlatMap([](std::string_view line, Emitter<std::string>& emit) {
                       emit(line.substr(0, 1));
                       emit(line.substr(2));
                     });
  const auto twice = sums | Filter([](std::string_view line) { return line.starts_with("a"); }) |
                     FlatMap([](const std::string& line) { return Lines{line, line}; });

  const auto by_length = words | Flatten(twice) | Together() |
                         WithKeys([](const std::string& word) { return word.size(); }) |
                         GroupByKey() | Values();
  ExpectNet(by_length | Map([](const Iterable<std::string>& group) {
              Lines sorted = group.ToVector();
              std::sort(sorted.begin(), sorted.end());
              std::string joined;
              for (const std::string& word : sorted) joined += word + ";";
              return joined;
            }),
            {"2;a;b;b;", "20;39;", "a 39;a 39;"});

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a function may not move a change back in time") {
  const Pipeline pipeline;
  SessionSums(Bounded(pipeline)) |
      FlatMap([](const Entry& sum, Emitter<Entry>& emit) { emit.At(At(0), sum); });
  test::CheckFailsWith(pipeline, "moved a change back in time");
}

TEST_CASE("a pipeline that retracts has a requirement that other runners lack") {
  const Pipeline pipeline;
  const auto requirements = [&] {
    const auto request = internal::MakeSubmission(internal::Access::GraphOf(pipeline), {}, {});
    const auto& urns = request.pipeline().requirements();
    return Lines(urns.begin(), urns.end());
  };
  const PCollection<Entry> events = Streamed(pipeline);
  CHECK(requirements().empty());
  SessionSums(events);
  CHECK(requirements() == Lines{"joist:requirement:retractions:v1"});
}

}  // namespace
}  // namespace joist
