#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "joist/model/wire.h"
#include "stage_driver.h"

namespace joist::internal::kernel_test {
namespace {

using test::HasText;
using Accumulation = Windowing::Accumulation;
using Read = StateRequest::Kind;
using Texts = std::vector<std::string>;

constexpr size_t kSide = 0;

Plan PlanWith(SideInput side, Stage::Kind kind = Stage::Kind::kElementWise) {
  Plan plan = TwoStagePlan(kind, side.coders);
  side.transform_id = "Join";
  side.name = "prices";
  side.main_window = side.coders.window;
  if (side.coders == IntervalCoders()) side.mapping = {WindowMapping::Kind::kBySdk, SdkProgram()};
  plan.stages[0].side_inputs = {side};
  return plan;
}

StateRequest Request(Read kind, const std::string& window = "", const std::string& key = "") {
  return {.kind = kind, .transform_id = "Join", .name = "prices", .window = window, .key = key};
}

Texts DecodeTexts(const std::string& bytes) {
  Texts texts;
  for (ByteReader in(bytes); !in.done();) texts.emplace_back(in.GetBytes());
  return texts;
}

// Maps a main window to the side window of length 20 in which it ends.
void MapToTwenties(ByteReader& question, ByteWriter& answer) {
  const int64_t start = GetIntervalWindow(question).MaxTimestamp().millis() / 20 * 20;
  PutIntervalWindow(answer, Span(start, start + 20));
}

void FeedInBlocks(StageDriver& driver, const std::vector<Value>& values) {
  constexpr int64_t kBlockValues = 25;
  for (auto next = values.begin(); next != values.end();) {
    const auto end = next + std::min(kBlockValues, values.end() - next);
    driver.Feed({std::exchange(next, end), end}, kSide);
  }
  driver.AdvanceTo(Timestamp::Max(), kSide);
}

using Multimap = std::map<std::string, Texts>;

void CheckMultimap(Transaction& attempt, const std::string& window, const Multimap& expected) {
  Texts keys;
  for (const auto& [key, values] : expected) {
    keys.push_back(key);
    const StateRequest request = Request(Read::kSideMultimap, window, EncodeBytes(key));
    REQUIRE(DecodeTexts(ReadState(attempt, request)) == values);
  }
  for (const char* absent : {"", "5x", "zzzzzzzz"}) {
    CHECK(ReadState(attempt, Request(Read::kSideMultimap, window, EncodeBytes(absent))).empty());
  }

  Texts listed = DecodeTexts(ReadState(attempt, Request(Read::kSideMultimapKeys, window)));
  std::sort(listed.begin(), listed.end());
  CHECK(listed == keys);

  Multimap entries;
  const std::string bytes = ReadState(attempt, Request(Read::kSideMultimapEntries, window));
  for (ByteReader in(bytes); !in.done();) {
    Texts& values = entries[std::string(in.GetBytes())];
    REQUIRE(values.empty());
    ReadIterable(in, [&] { values.emplace_back(in.GetBytes()); });
  }
  CHECK(entries == expected);
}

TEST_CASE("every read of a side input equals a naive model's") {
  const uint64_t seed = GENERATE(range(0, 36));
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const bool is_multimap = seed % 2 == 0;
  StageDriver driver(PlanWith({.is_multimap = is_multimap, .coders = IntervalCoders()}), {},
                     std::vector<size_t>{200, 3'000, 1 << 20}[seed % 3]);

  std::vector<Value> side(random() % 400);
  std::map<IntervalWindow, Multimap> by_key = {{Span(90, 99), {}}};
  std::map<IntervalWindow, Texts> in_order = {{Span(90, 99), {}}};
  for (Value& value : side) {
    value = {std::to_string(random() % (1 + random() % 150)), std::to_string(random() % 1'000)};
    value.windows = {Span(0, 10 + static_cast<int64_t>(random() % 3))};
    if (random() % 3 == 0) value.windows.push_back(Span(0, 50));
    for (const IntervalWindow& window : value.windows) {
      by_key[window][value.key].push_back(value.value);
      in_order[window].insert(in_order[window].end(), {value.key, value.value});
    }
  }
  FeedInBlocks(driver, side);
  driver.Feed({{"main", "", At(1), {Span(0, 10)}}});
  driver.AdvanceTo(Timestamp::Max());

  int bundles = 0;
  driver.RunAll([&](Transaction& attempt) {
    ++bundles;
    for (const auto& [window, texts] : in_order) {
      const std::string encoded = EncodeWindow(window);
      if (is_multimap) {
        CheckMultimap(attempt, encoded, by_key[window]);
      } else {
        CHECK(DecodeTexts(ReadState(attempt, Request(Read::kSideIterable, encoded))) == texts);
      }
    }
  });
  CHECK(bundles == 1);
  CHECK(driver.kernel().is_done());
  CHECK(driver.blocks.counts.stored_bytes == 0);
}

TEST_CASE("a side input far larger than memory is paged, and a key costs at most two reads") {
  constexpr size_t kWorkingBytes = 32 << 10;
  const bool is_multimap = GENERATE(true, false);
  StageDriver driver(PlanWith({.is_multimap = is_multimap, .coders = GlobalCoders()}), {},
                     kWorkingBytes);
  std::vector<Value> side(10'000);
  for (size_t i = 0; i < side.size(); ++i) side[i] = {std::to_string(i), std::string(100, 'x')};
  FeedInBlocks(driver, side);
  CHECK(driver.Drain().empty());
  driver.Feed({{"main"}});

  const CountingStore::Counts& counts = driver.blocks.counts;
  const auto attempt = driver.Begin(*driver.TakeBundle());
  const StateRequest all = Request(is_multimap ? Read::kSideMultimapEntries : Read::kSideIterable);
  CHECK(Must(attempt->OnState(all)).data.size() < kWorkingBytes);
  CHECK(ReadState(*attempt, all).size() > 30 * kWorkingBytes);
  for (size_t i = 0; is_multimap && i < side.size(); i += 97) {
    const int64_t reads_before = counts.reads;
    CHECK(ReadState(*attempt, Request(Read::kSideMultimap, "", EncodeBytes(side[i].key))) ==
          EncodeBytes(side[i].value));
    CHECK(counts.reads - reads_before <= 2);
  }
  CHECK(counts.most_pinned_bytes < kWorkingBytes);
  CHECK(counts.largest_put < kWorkingBytes);
}

TEST_CASE("main input waits for the end of a bounded side input, even an empty one") {
  const auto kind = GENERATE(Stage::Kind::kElementWise, Stage::Kind::kStateful);
  StageDriver driver(PlanWith({.coders = GlobalCoders()}, kind));
  driver.AdvanceTo(At(4));
  driver.Feed({{"main", "", At(4)}});
  driver.AdvanceTo(Timestamp::Max());
  driver.AdvanceTo(Timestamp::EndOfGlobalWindow() + Duration(1), kSide);
  CHECK_FALSE(driver.kernel().has_ready_work());
  CHECK(driver.watermarks[0] == At(4));
  CHECK_THAT(driver.kernel().DescribeHold(), HasText("side input 'prices' of 'Join'"));

  driver.AdvanceTo(Timestamp::Max(), kSide);
  CHECK(driver.Drain().size() == 1);
}

TEST_CASE("a stage without main input drops its side input and finishes") {
  StageDriver driver(PlanWith({.coders = GlobalCoders()}));
  driver.Feed({{"k", "v"}}, kSide);
  driver.AdvanceTo(Timestamp::Max());
  driver.Feed({{"k", "v"}}, kSide);
  driver.AdvanceTo(Timestamp::Max(), kSide);
  CHECK(driver.kernel().is_done());
  CHECK_FALSE(driver.kernel().has_ready_work());
  CHECK(driver.blocks.counts.stored_bytes == 0);
}

TEST_CASE("each main window runs when the watermark has passed its own side window") {
  const auto kind = GENERATE(Stage::Kind::kElementWise, Stage::Kind::kStateful);
  StageDriver driver(PlanWith({.coders = IntervalCoders(), .is_bounded = false}, kind));
  driver.sdk.answer = MapToTwenties;
  driver.Feed({{"a", "", At(15), {Span(10, 20), Span(15, 25)}}, {"b", "", At(45), {Span(40, 50)}}});
  driver.AdvanceTo(At(100));
  driver.Feed({{"k", "v", At(3), {Span(0, 20)}}}, kSide);
  driver.AdvanceTo(At(19), kSide);
  CHECK(driver.Drain().empty());
  CHECK(driver.watermarks[0] == At(15));
  CHECK_THAT(driver.kernel().DescribeHold(), HasText("its window of a side input"));

  driver.AdvanceTo(At(20), kSide);
  CHECK(driver.Drain() == std::vector<Value>{{"a", "", At(15), {Span(10, 20)}}});
  driver.AdvanceTo(At(40), kSide);
  CHECK(driver.Drain() == std::vector<Value>{{"a", "", At(15), {Span(15, 25)}}});
  CHECK(driver.watermarks[0] == At(45));
  driver.AdvanceTo(Timestamp::Max(), kSide);
  CHECK(driver.Drain().size() == 1);
  CHECK(driver.watermarks[0] == At(100));
}

TEST_CASE("a side window is not ready while values from before its watermark are unindexed") {
  StageDriver driver(PlanWith({.coders = IntervalCoders(), .is_bounded = false}));
  driver.sdk.answer = MapToTwenties;
  driver.Feed({{"main", "", At(5), {Span(0, 10)}}});
  CHECK(driver.Drain().empty());
  driver.Feed({{"k", "1", At(3), {Span(0, 20)}}}, kSide);
  const auto indexing = driver.Begin(*driver.TakeBundle());
  driver.Feed({{"k", "2", At(4), {Span(0, 20)}}}, kSide);
  driver.AdvanceTo(At(30), kSide);
  CHECK_FALSE(driver.kernel().has_ready_work());
  driver.Commit(Must(indexing->Finish({})));

  Texts seen;
  driver.RunAll([&](Transaction& attempt) {
    seen = DecodeTexts(ReadState(attempt, Request(Read::kSideIterable, EncodeWindow(Span(0, 20)))));
  });
  CHECK(seen == Texts{"k", "1", "k", "2"});
}

// Streams both inputs through `count` windows of length 20, and checks what the main input reads.
void StreamWindows(StageDriver& driver, int64_t first, int64_t count) {
  for (int64_t start = first * 20; start < (first + count) * 20; start += 20) {
    const IntervalWindow window = Span(start, start + 20);
    driver.Feed({{"main", "", At(start), {window}}});
    driver.AdvanceTo(At(start + 20));
    driver.Feed({{"k", "v", At(start), {window}}}, kSide);
    driver.AdvanceTo(At(start + 20), kSide);
    Texts seen;
    driver.RunAll([&](Transaction& attempt) {
      seen = DecodeTexts(ReadState(attempt, Request(Read::kSideIterable, EncodeWindow(window))));
    });
    REQUIRE(seen == Texts{"k", "v"});
  }
}

TEST_CASE("side windows are freed once all main windows that read them have expired") {
  Plan plan = PlanWith({.coders = IntervalCoders(), .is_bounded = false});
  plan.stages[0].windowing.allowed_lateness = Duration(100);
  StageDriver driver(plan);
  driver.sdk.answer = MapToTwenties;
  StreamWindows(driver, 0, 20);
  const size_t early_bytes = driver.blocks.counts.stored_bytes;
  StreamWindows(driver, 20, 80);
  CHECK(driver.blocks.counts.stored_bytes == early_bytes);

  SECTION("late input still reads its window") {
    driver.Feed({{"late", "", At(1905), {Span(1900, 1920)}}});
    Texts seen;
    driver.RunAll([&](Transaction& attempt) {
      const std::string window = EncodeWindow(Span(1900, 1920));
      seen = DecodeTexts(ReadState(attempt, Request(Read::kSideIterable, window)));
    });
    CHECK(seen == Texts{"k", "v"});
  }
  SECTION("expired input whose window is gone is dropped and counted") {
    if (GENERATE(false, true)) driver.AdvanceTo(Timestamp::Max(), kSide);
    driver.Feed({{"expired", "", At(5), {Span(0, 20)}}});
    CHECK(driver.Drain().empty());
    CHECK(driver.metrics.payloads().size() == 1);
  }
  SECTION("a mapping that goes back is an error, not an empty read") {
    driver.sdk.answer = [](ByteReader& question, ByteWriter& answer) {
      GetIntervalWindow(question);
      PutIntervalWindow(answer, Span(0, 20));
    };
    driver.Feed({{"main", "", At(2005), {Span(2000, 2020)}}});
    CHECK_THAT(driver.Begin(*driver.TakeBundle())->Finish({}).status().ToString(),
               HasText("'prices' of 'Join' went back"));
  }
}

TEST_CASE("a bounded side input that fired early shows only its last pane") {
  StageDriver driver(PlanWith({.coders = GlobalCoders(),
                               .windowing = {.trigger = {.kind = Trigger::Kind::kAlways},
                                             .accumulation = Accumulation::kAccumulating}}));
  const auto pane = [](int64_t index) {
    return PaneInfo{index == 0, false, PaneInfo::Timing::kEarly, index, -1};
  };
  driver.Feed({{"main"}});
  FeedInBlocks(driver, {{"k", "old", At(1), {}, pane(0)}, {"k", "new", At(1), {}, pane(1)}});
  Texts seen;
  driver.RunAll([&](Transaction& attempt) {
    seen = DecodeTexts(ReadState(attempt, Request(Read::kSideIterable)));
  });
  CHECK(seen == Texts{"k", "new"});
}

// Feeds the panes of a triggered side input, and shows what a bundle then sees.
class TriggeredSide {
 public:
  TriggeredSide(bool is_global, Accumulation accumulation, bool is_multimap = false)
      : driver(PlanWith({.is_multimap = is_multimap,
                         .coders = is_global ? GlobalCoders() : IntervalCoders(),
                         .windowing = {.trigger = {.kind = Trigger::Kind::kAlways},
                                       .accumulation = accumulation},
                         .is_bounded = false})),
        windows_(is_global ? 0 : 1, Span(0, 20)) {
    driver.sdk.answer = MapToTwenties;
  }

  void AddPane(const std::string& key, const std::string& value, int64_t index) {
    const PaneInfo pane{index == 0, false, PaneInfo::Timing::kEarly, index, -1};
    driver.Feed({{key, value, At(1), windows_, pane}}, kSide);
  }

  // Nothing if the main input has to wait.
  std::optional<Texts> See(Read kind = Read::kSideIterable, const std::string& key = "") {
    driver.Feed({{"main", "", At(1), windows_}});
    const std::string window = windows_.empty() ? "" : EncodeWindow(windows_[0]);
    std::optional<Texts> seen;
    driver.RunAll([&](Transaction& attempt) {
      seen = DecodeTexts(ReadState(attempt, Request(kind, window, EncodeBytes(key))));
      token = attempt.CacheTokens().at(0);
    });
    return seen;
  }

  StageDriver driver;
  CacheToken token;

 private:
  std::vector<IntervalWindow> windows_;
};

TEST_CASE("a triggered side input is ready at its first pane, and later ones replace or add") {
  const bool is_global = GENERATE(true, false);
  const auto accumulation = GENERATE(Accumulation::kAccumulating, Accumulation::kDiscarding);
  TriggeredSide side(is_global, accumulation);
  CHECK_FALSE(side.See());
  side.AddPane("a", "0", 0);
  side.AddPane("b", "0", 0);
  CHECK(side.See() == Texts{"a", "0", "b", "0"});

  side.AddPane("a", "1", 1);
  if (is_global || accumulation == Accumulation::kAccumulating) {
    CHECK(side.See() == Texts{"a", "1", "b", "0"});
  } else {
    CHECK(side.See() == Texts{"a", "0", "b", "0", "a", "1"});
  }
}

TEST_CASE("the latest pane of a key wins in a multimap, in whatever order panes arrive") {
  TriggeredSide side(/*is_global=*/false, Accumulation::kAccumulating, /*is_multimap=*/true);
  side.AddPane("a", "new", 2);
  side.AddPane("a", "also new", 2);
  side.AddPane("b", "only", 0);
  CHECK(side.See(Read::kSideMultimapKeys) == Texts{"a", "b"});
  side.AddPane("a", "old", 1);
  CHECK(side.See(Read::kSideMultimap, "a") == Texts{"new", "also new"});
  CHECK(side.See(Read::kSideMultimap, "b") == Texts{"only"});
}

TEST_CASE("a cache token lasts as long as its side input stays the same, and no other has it") {
  std::set<std::string> tokens;
  for (int job = 0; job < 2; ++job) {
    TriggeredSide side(/*is_global=*/true, Accumulation::kAccumulating);
    for (int pane = 0; pane < 2; ++pane) {
      side.AddPane("k", "v", pane);
      side.See();
      CHECK(tokens.insert(side.token.token).second);
      side.See();
      CHECK_FALSE(tokens.insert(side.token.token).second);
    }
    CHECK((side.token.transform_id == "Join" && side.token.side_input_id == "prices"));
  }
}

TEST_CASE("a request that does not fit the side input is refused") {
  StageDriver driver(PlanWith({.coders = GlobalCoders()}));
  FeedInBlocks(driver, {{"k", "v"}});
  driver.Drain();
  driver.Feed({{"main"}});
  const auto attempt = driver.Begin(*driver.TakeBundle());

  std::vector<StateRequest> requests(4, Request(Read::kSideIterable));
  requests[0].name = "other";
  requests[1].kind = Read::kSideMultimapKeys;
  requests[2].operation = StateRequest::Operation::kClear;
  requests[3].continuation = "\x7f";
  for (const StateRequest& request : requests) {
    CHECK(absl::IsInvalidArgument(attempt->OnState(request).status()));
  }
}

}  // namespace
}  // namespace joist::internal::kernel_test
