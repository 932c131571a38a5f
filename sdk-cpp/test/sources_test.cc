// Unbounded sources, files for each pane, and the transforms that are built on state.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <random>

#include "catch.h"
#include "engines.h"
#include "joist/internal/steps.h"
#include "joist/joist.h"
#include "surroundings.h"

namespace joist {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using test::ScratchDirectory;
using Lines = std::vector<std::string>;
using Entry = std::pair<std::string, int64_t>;
using Files = std::map<std::string, std::multiset<std::string>>;

Timestamp At(int64_t second) { return Timestamp() + seconds(second); }

struct TimeOfLine {
  Timestamp operator()(std::string_view line) const {
    return Timestamp::FromMillis(std::stoll(std::string(line)));
  }
};

struct SecondOfLine {
  int64_t operator()(const std::string& /*line*/, const ElementInfo& info) const {
    return info.timestamp.millis() / 1000;
  }
};

Files FilesIn(const ScratchDirectory& directory) {
  Files files;
  for (const std::string& name : directory.Names()) {
    std::multiset<std::string>& lines = files[name];
    std::ifstream file(directory / name);
    for (std::string line; std::getline(file, line);) lines.insert(line);
  }
  return files;
}

TEST_CASE("a replay loses no line that is within the disorder, in files that overlap in time") {
  const Pipeline pipeline(test::OnEachEngine());
  const ScratchDirectory directory;
  std::mt19937 random(pipeline.options().engine.size());
  std::map<int64_t, int64_t> counts;
  for (const auto& [name, ending] : {std::pair("a", "\n"), {"b", "\r\n"}}) {
    std::string text;
    for (int64_t now = 3000; now < 40'000; now += 10) {
      const int64_t time = now - static_cast<int64_t>(random() % 2) * 3000;
      ++counts[time / 1000];
      const size_t padding = now == 20'000 ? 40'000 : random() % 40;  // One spans several ranges.
      text += std::to_string(time) + std::string(padding, ' ') + ending;
    }
    directory.Write(name, text);
  }
  directory.Write("empty", "");

  pipeline | ReadText(directory / "*").Replaying(TimeOfLine(), seconds(3)) | Map(SecondOfLine()) |
      WindowInto(FixedWindows{seconds(1)}) | Count() |
      AssertThat(
          HasElements(std::vector<std::pair<int64_t, int64_t>>(counts.begin(), counts.end())));

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a step that was split from its successors keeps its items for a retry") {
  internal::StepTracker<int, int> tracker({.next = 1});
  CHECK_FALSE(tracker.TrySplit(0));

  tracker.TryClaim({.next = 2, .items = {{At(1), 7}}});
  const auto residual = tracker.TrySplit(0);

  CHECK((residual && residual->next == 2 && residual->items.empty()));
  CHECK_FALSE(tracker.restriction().next);
  CHECK(tracker.restriction().items.size() == 1);
  CHECK_FALSE(tracker.TrySplit(0));
}

// The file that holds n makes the one that holds n - 1 appear.
struct WriteSuccessor {
  std::string operator()(const std::string& line) const {
    if (line == "0") return line;
    const std::string next = std::to_string(std::stoi(line) - 1);
    const std::string hidden = directory + "/." + next;
    std::ofstream(hidden) << next << "\n";
    std::filesystem::rename(hidden, directory + "/" + next);
    return line;
  }

  std::string directory;
};

TEST_CASE("watching reads each new file once, and ends after the quiet period") {
  const Pipeline pipeline(test::OnEachEngine());
  const ScratchDirectory input;
  const ScratchDirectory output;
  input.Write("3", "3\n");

  pipeline | ReadText(input / "*").Watching(Duration(20), seconds(2)) |
      Map(WriteSuccessor{input.path()}) | WriteText(output / "part");

  test::CheckSucceeds(pipeline);
  CHECK(output.Lines() == std::multiset<std::string>{"0", "1", "2", "3"});
  CHECK(output.Names().contains("part-global-pane00000-00000-of-00001"));
}

TEST_CASE("watching may start with no files, and a replay may have no lines") {
  const Pipeline pipeline;
  const ScratchDirectory input;

  pipeline | ReadText(input / "none*").Watching(Duration(1), Duration(0)) | AssertThat(IsEmpty());
  pipeline | ReadText(input.Write("empty", "")).Replaying(TimeOfLine(), seconds(1)) |
      AssertThat(IsEmpty());

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a stream is written to one file for each pane, and no line twice, despite retries") {
  const int seed = GENERATE(range(0, 4));
  CAPTURE(seed);
  const Pipeline pipeline({.engine = "direct", .direct_seed = seed});
  const ScratchDirectory output;
  TestStream<std::string> stream;
  stream.Add(At(1), {"a", "b"}).Add(At(61), {"c"}).AdvanceWatermark(At(60)).Add(At(2), {"late"});
  const auto windows = WindowInto(FixedWindows{minutes(1)}).WithAllowedLateness(minutes(1));
  // This trigger would finish, and these panes would repeat themselves.
  const auto awkward = windows.Triggering(AfterWatermark()).Accumulating();

  pipeline | stream | (seed % 2 == 0 ? windows : awkward) |
      WriteText(output / "part").WithSuffix(".txt");

  test::CheckSucceeds(pipeline);
  const std::string first = "part-19700101T000000.000Z-19700101T000100.000Z";
  const std::string second = "part-19700101T000100.000Z-19700101T000200.000Z";
  CHECK(FilesIn(output) == Files{{first + "-pane00000-00000-of-00001.txt", {"a", "b"}},
                                 {first + "-pane00001-00000-of-00001.txt", {"late"}},
                                 {second + "-pane00000-00000-of-00001.txt", {"c"}}});
}

TEST_CASE("bounded windows are written to ordinary shards, or on request apart") {
  const Pipeline pipeline(test::OnEachEngine());
  const std::array<ScratchDirectory, 3> outputs;
  const auto lines = pipeline | Create({"1000", "2000", "61000"}) | WithTimestamps(TimeOfLine()) |
                     WindowInto(FixedWindows{minutes(1)});

  lines | WriteText(outputs[0] / "part");
  lines | WriteText(outputs[1] / "part").WithShards(1);
  lines | WriteText(outputs[2] / "part").PerWindow();

  test::CheckSucceeds(pipeline);
  const std::multiset<std::string> all{"1000", "2000", "61000"};
  CHECK(outputs[0].Lines() == all);
  CHECK(outputs[0].Names().begin()->starts_with("part-00000-of-"));
  CHECK(FilesIn(outputs[1]) == Files{{"part-00000-of-00001", all}});
  CHECK(outputs[2].Lines() == all);
  CHECK(outputs[2].Names().size() == 2);
}

// Pairs a value with its timestamp, which the clock must have reached.
template <typename T>
struct Stamp {
  std::pair<T, Timestamp> operator()(const T& value, const ElementInfo& info) const {
    if (info.timestamp > internal::WallTime()) throw std::logic_error("it came too early");
    return {value, info.timestamp};
  }
};

TEST_CASE("a periodic impulse catches up with the clock, then waits for it") {
  const Pipeline pipeline(test::OnEachEngine());
  const Timestamp start = internal::WallTime() - Duration(200);
  std::vector<std::pair<Timestamp, Timestamp>> expected;
  for (int millis = 0; millis < 600; millis += 100) {
    expected.emplace_back(start + Duration(millis), start + Duration(millis));
  }

  pipeline | PeriodicImpulse(Duration(100)).StartingAt(start).Until(start + Duration(600)) |
      Map(Stamp<Timestamp>()) | AssertThat(HasElements(expected));

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a sequence with a rate is evenly spaced") {
  const Pipeline pipeline(test::OnEachEngine());
  const auto is_even = [](std::vector<std::pair<int64_t, Timestamp>> all) {
    std::sort(all.begin(), all.end());
    for (int64_t i = 0; i < std::ssize(all); ++i) {
      if (all[i] != std::pair(i - 5, all[0].second + Duration(i * 10 / 3))) return false;
    }
    return all.size() == 40;
  };

  pipeline | GenerateSequence(-5, 35).WithRate(3, Duration(10)) | Map(Stamp<int64_t>()) |
      AssertThat(is_even);

  test::CheckSucceeds(pipeline);
}

TEST_CASE("a sequence without an end keeps going") {
  const Pipeline pipeline;

  pipeline | GenerateSequence(7).WithRate(1000, seconds(1)) | ParDo([](int64_t number) {
    if (number == 107) throw std::runtime_error("reached 107");
  });

  test::CheckFailsWith(pipeline, "reached 107");
}

// Emits one number, and then works on without a pause.
struct NeverPause {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) { return {0, int64_t{1} << 60}; }

  static void Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                      Emitter<int64_t>& emit) {
    for (int64_t number = tracker.restriction().begin; tracker.TryClaim(number); ++number) {
      if (number == 0) emit(number);
    }
  }
};

TEST_CASE("an unbounded source that starts from an impulse is checkpointed") {
  const Pipeline pipeline({.parallelism = 1, .rebalance = false});

  pipeline | Impulse() | ParDo(NeverPause()) | Reshuffle() |
      ParDo([](int64_t /*number*/) { throw std::runtime_error("it arrived"); });

  test::CheckFailsWith(pipeline, "it arrived");
}

struct SizeOfBatch {
  Entry operator()(const std::pair<std::string, std::vector<int64_t>>& batch) const {
    return {batch.first, std::ssize(batch.second)};
  }
};

TEST_CASE("batches are full, but for the last of each key and window") {
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Entry> stream;
  stream.Add(At(1), {{"a", 1}, {"a", 2}, {"b", 3}, {"b", 4}, {"b", 5}});
  stream.Add(At(2), {{"a", 6}, {"a", 7}}).Add(At(61), {{"a", 8}, {"a", 9}});

  const auto batches =
      pipeline | stream | WindowInto(FixedWindows{minutes(1)}) | GroupIntoBatches(3);

  batches | Map(SizeOfBatch()) |
      AssertThat(HasElements<Entry>({{"a", 3}, {"a", 1}, {"a", 2}, {"b", 3}}));
  batches | FlatMap([](const std::pair<std::string, std::vector<int64_t>>& batch) {
    return batch.second;
  }) | AssertThat(HasElements({1, 2, 3, 4, 5, 6, 7, 8, 9}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("a batch leaves when its first value has waited long enough") {
  const Pipeline pipeline;
  TestStream<Entry> stream;
  stream.Add(At(1), {{"a", 1}}).AdvanceProcessingTime(minutes(40));
  stream.Add(At(2), {{"a", 2}}).AdvanceProcessingTime(minutes(40));
  stream.Add(At(3), {{"a", 3}});

  pipeline | stream | GroupIntoBatches(10).WithMaxWait(minutes(60)) | Map(SizeOfBatch()) |
      AssertThat(HasElements<Entry>({{"a", 2}, {"a", 1}}));

  test::CheckSucceeds(pipeline);
}

struct Totals : Stream<Entry> {};
struct Notes : Stream<std::string> {};

// Gives a key's total once it has been silent for ten seconds. A 0 calls that off.
struct TotalWhenSilent {
  using Context = ComputationContext<std::string, int64_t, Totals, Notes>;

  static void ProcessRecord(const Entry& entry, Context& context) {
    context.state() += entry.second;
    context.SetTimer("silence", context.timestamp() + seconds(10));
    if (entry.second != 0) return;
    context.ClearTimer("silence");
    context.SetProcessingTimer("called off", minutes(1));
  }

  static void ProcessTimer(const FiredTimer& timer, Context& context) {
    context.Produce<Notes>(context.key() + " " + timer.tag);
    if (timer.tag != "silence") return;
    context.Produce<Totals>({context.key(), context.state()});
    context.ClearState();
  }
};

TEST_CASE("each computation on a stream has its own keys, state, timers and outputs") {
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Entry> stream;
  stream.Add(At(1), {{"a", 1}, {"b", 2}}).Add(At(5), {{"a", 4}, {"b", 0}});
  stream.AdvanceWatermark(At(8)).Add(At(9), {{"c", 8}});
  stream.AdvanceWatermark(At(16)).Add(At(17), {{"a", 16}});
  const auto entries = pipeline | stream;

  const auto by_name =
      entries | Computation(TotalWhenSilent(), [](const Entry& entry) { return entry.first; });
  const auto by_size = entries | Computation(TotalWhenSilent(), [](const Entry& entry) {
                         return std::string(entry.second == 0 ? "zero" : "some");
                       });

  by_name.Get<Totals>() | AssertThat(HasElements<Entry>({{"a", 5}, {"a", 16}, {"c", 8}}));
  by_name.Get<Notes>() |
      AssertThat(HasElements(Lines{"a silence", "a silence", "b called off", "c silence"}));
  by_size.Get<Totals>() | AssertThat(HasElements(std::vector<Entry>{{"some", 31}}));
  test::CheckSucceeds(pipeline);
}

// Each record sets a timer on the clock, but a 0 clears it.
struct RingUnlessCleared {
  using Context = ComputationContext<std::string, int64_t, Notes>;

  static void ProcessRecord(const Entry& entry, Context& context) {
    context.SetProcessingTimer("ring", minutes(1));
    if (entry.second == 0) context.ClearProcessingTimer("ring");
  }

  static void ProcessTimer(const FiredTimer& /*timer*/, Context& context) {
    context.Produce<Notes>(context.key());
  }
};

TEST_CASE("a computation's timer on the clock does not fire once it is cleared") {
  const Pipeline pipeline;
  TestStream<Entry> stream;
  stream.Add(At(1), {{"a", 1}, {"b", 1}}).AdvanceProcessingTime(seconds(30));
  stream.Add(At(2), {{"b", 0}}).AdvanceProcessingTime(minutes(2));

  const auto rung = pipeline | stream | Computation(RingUnlessCleared(), [](const Entry& entry) {
                      return entry.first;
                    });

  rung.Get<Notes>() | AssertThat(HasElements(Lines{"a"}));
  test::CheckSucceeds(pipeline);
}

TEST_CASE("settings that cannot work are refused before the job starts") {
  const Pipeline pipeline;
  const ScratchDirectory input;
  const ReadText read(input.Write("lines", "1\n"));
  const auto check_refusal = [&](const std::string& cause) {
    const PipelineResult result = pipeline.Run();
    CHECK(result.job_id.empty());
    CHECK_THAT(result.error, test::HasText(cause));
  };

  SECTION("no interval between polls") {
    pipeline | read.Watching(Duration(0));
    check_refusal("positive interval");
  }
  SECTION("a negative disorder") {
    pipeline | read.Replaying(TimeOfLine(), Duration(-1));
    check_refusal("disorder");
  }
  SECTION("watching and replaying") {
    pipeline | read.Watching(seconds(1)).Replaying(TimeOfLine(), Duration(0));
    check_refusal("not both");
  }
  SECTION("no interval between impulses") {
    pipeline | PeriodicImpulse(Duration(0));
    check_refusal("must be positive");
  }
  SECTION("neither an end nor a rate") {
    pipeline | GenerateSequence(0);
    check_refusal("WithRate");
  }
  SECTION("a rate of zero") {
    pipeline | GenerateSequence(0).WithRate(0, seconds(1));
    check_refusal("positive count");
  }
  SECTION("empty batches") {
    pipeline | Create<Entry>({{"a", 1}}) | GroupIntoBatches(0);
    check_refusal("at least 1");
  }
}

}  // namespace
}  // namespace joist
