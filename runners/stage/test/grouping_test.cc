// Grouping in one pass, and how the kernel schedules the keyed steps.

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "joist/model/key_group.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"
#include "stage_driver.h"

namespace joist::internal::kernel_test {
namespace {

using test::HasText;
using Merging = Windowing::Merging;
using OutputTime = Windowing::OutputTime;

constexpr PaneInfo kOnlyPane{.timing = PaneInfo::Timing::kOnTime};

Plan GroupingPlan(const ValueCoders& coders, const Windowing& windowing = {},
                  bool is_bounded = true) {
  Plan plan = TwoStagePlan(Stage::Kind::kGrouping, coders);
  Stage& stage = plan.stages[0];
  stage.windowing = windowing;
  stage.is_bounded = is_bounded;
  stage.has_state_backed_groups = true;
  if (windowing.merging == Merging::kBySdk) stage.merge_windows.emplace();
  return plan;
}

// A group is written as a Value that has its members sorted and joined.
std::string Joined(std::vector<std::string> members) {
  std::sort(members.begin(), members.end());
  std::string joined;
  for (const std::string& member : members) joined += member + ",";
  return joined;
}

std::vector<Value> DecodeGroups(std::string_view bytes, bool is_global, Transaction* attempt) {
  std::vector<Value> groups;
  ByteReader in(bytes);
  while (!in.done()) {
    Value& group = groups.emplace_back(DecodeHeader(in, is_global));
    group.key = in.GetBytes();
    std::vector<std::string> members;
    const std::string token(ReadIterable(in, [&] { members.emplace_back(in.GetBytes()); }));
    if (!token.empty()) {
      const std::string rest =
          ReadState(*attempt, {.kind = StateRequest::Kind::kIterableRest, .key = token});
      for (ByteReader more(rest); !more.done();) members.emplace_back(more.GetBytes());
    }
    group.value = Joined(std::move(members));
  }
  REQUIRE(in.ok());
  return groups;
}

std::vector<Value> DrainGroups(StageDriver& driver) {
  std::vector<Value> groups;
  driver.RunAll([&](Transaction& attempt) {
    const std::vector<Value> more = DecodeGroups(ReadAll(attempt), driver.is_global(), &attempt);
    groups.insert(groups.end(), more.begin(), more.end());
  });
  return Sorted(groups);
}

// Grows `window` until none of `others` that overlaps it sticks out.
IntervalWindow SessionOf(IntervalWindow window, const std::set<IntervalWindow>& others) {
  for (IntervalWindow before; std::exchange(before, window) != window;) {
    for (const IntervalWindow& other : others) {
      if (!window.Overlaps(other)) continue;
      window = {std::min(window.start, other.start), std::max(window.end, other.end)};
    }
  }
  return window;
}

void MergeSessions(ByteReader& question, ByteWriter& answer) {
  std::set<IntervalWindow> windows;
  ReadIterable(question, [&] { windows.insert(GetIntervalWindow(question)); });
  std::map<IntervalWindow, std::vector<IntervalWindow>> sessions;
  for (const IntervalWindow& window : windows) {
    sessions[SessionOf(window, windows)].push_back(window);
  }
  const auto put_windows = [&](const std::vector<IntervalWindow>& list) {
    answer.PutBigEndian(static_cast<uint32_t>(list.size()));
    for (const IntervalWindow& window : list) PutIntervalWindow(answer, window);
  };
  std::vector<IntervalWindow> unmerged;
  for (const auto& [session, consumed] : sessions) {
    if (consumed.size() == 1) unmerged.push_back(session);
  }
  put_windows(unmerged);
  answer.PutBigEndian(static_cast<uint32_t>(sessions.size() - unmerged.size()));
  for (const auto& [session, consumed] : sessions) {
    if (consumed.size() == 1) continue;
    PutIntervalWindow(answer, session);
    put_windows(consumed);
  }
}

std::vector<Value> GroupNaively(const std::vector<Value>& input, const Windowing& windowing) {
  const IntervalWindow global{Timestamp::Min(), Timestamp::EndOfGlobalWindow() + Duration(1)};
  std::map<std::string, std::set<IntervalWindow>> windows_by_key;
  for (const Value& value : input) {
    windows_by_key[value.key].insert(value.windows.begin(), value.windows.end());
  }
  std::map<std::pair<std::string, IntervalWindow>, std::vector<const Value*>> members;
  for (const Value& value : input) {
    for (IntervalWindow window : value.windows.empty() ? std::vector{global} : value.windows) {
      if (windowing.merging != Merging::kNone)
        window = SessionOf(window, windows_by_key[value.key]);
      members[{value.key, window}].push_back(&value);
    }
  }

  std::vector<Value> groups;
  for (const auto& [id, values] : members) {
    const auto& [key, window] = id;
    std::vector<std::string> texts;
    std::set<Timestamp> times;
    for (const Value* value : values) {
      texts.push_back(value->value);
      times.insert(value->time);
    }
    Value group{key, Joined(texts), window.MaxTimestamp(), {window}, kOnlyPane};
    if (windowing.output_time == OutputTime::kEarliestInPane) group.time = *times.begin();
    if (windowing.output_time == OutputTime::kLatestInPane) group.time = *times.rbegin();
    if (window == global) group.windows.clear();
    groups.push_back(group);
  }
  return Sorted(groups);
}

// Skewed keys. Windows that do not merge slide, so each value is in two.
std::vector<Value> RandomInput(std::mt19937_64& random, bool is_global, Merging merging) {
  std::vector<Value> input(1 + random() % 300);
  for (Value& value : input) {
    const int64_t time = static_cast<int64_t>(random() % 400) - 200;
    const int64_t slide = (time + 200) / 50 * 50 - 200;
    value = {std::to_string(random() % (1 + random() % 20)), std::to_string(random() % 999),
             At(time)};
    if (merging != Merging::kNone) {
      value.windows = {Span(time, time + 1 + static_cast<int64_t>(random() % 30))};
    } else if (!is_global) {
      value.windows = {Span(slide, slide + 100), Span(slide - 50, slide + 50)};
    }
  }
  return input;
}

// Runs all bundles, of which some fail and some are split, and returns what was committed.
std::vector<Value> RunWithFaults(StageDriver& driver, std::mt19937_64& random) {
  std::vector<Value> committed;
  while (const auto bundle = driver.TakeBundle()) {
    while (true) {
      const auto attempt = driver.Begin(*bundle);
      std::vector<Value> groups = DecodeGroups(ReadAll(*attempt), driver.is_global(), &*attempt);
      while (attempt->SplittableCount() > 1 && random() % 2 == 0) {
        REQUIRE(attempt->SplittableCount() == std::ssize(groups));
        groups.resize(1 + random() % groups.size());
        driver.Commit(Must(attempt->Split({std::ssize(groups) - 1, std::ssize(groups)})));
      }
      if (random() % 4 == 0) continue;
      driver.Commit(Must(attempt->Finish({})));
      committed.insert(committed.end(), groups.begin(), groups.end());
      break;
    }
  }
  return committed;
}

TEST_CASE("one-pass grouping, triggered grouping and a naive model agree") {
  const uint64_t seed = GENERATE(range(0, 144));
  const bool is_bounded = GENERATE(true, false);
  CAPTURE(seed, is_bounded);
  std::mt19937_64 random(seed);
  const bool is_global = seed % 4 == 3;
  const Windowing windowing{.merging = is_global ? Merging::kNone : static_cast<Merging>(seed % 4),
                            .output_time = static_cast<OutputTime>(seed / 4 % 3)};
  const size_t working_bytes = std::vector<size_t>{300, 3'000, 1 << 20}[seed / 12 % 3];
  StageDriver driver(
      GroupingPlan(is_global ? GlobalCoders() : IntervalCoders(), windowing, is_bounded),
      {.parallelism = 2, .shuffle_seed = seed / 36 % 2 ? std::optional(seed) : std::nullopt},
      working_bytes);
  driver.sdk.answer = MergeSessions;

  const std::vector<Value> input = RandomInput(random, is_global, windowing.merging);
  for (auto next = input.begin(); next != input.end();) {
    const auto end = next + 1 + static_cast<int64_t>(random() % (input.end() - next));
    driver.Feed({std::exchange(next, end), end});
    REQUIRE(RunWithFaults(driver, random).empty());
  }
  driver.AdvanceTo(Timestamp::Max());

  CHECK(Sorted(RunWithFaults(driver, random)) == GroupNaively(input, windowing));
  CHECK(driver.kernel().is_done());
  CHECK(driver.blocks.counts.stored_bytes == 0);
}

TEST_CASE("bounded input gives one pane whatever the trigger, and holds the watermark till then") {
  StageDriver driver(GroupingPlan(
      IntervalCoders(), {.trigger = {.kind = Trigger::Kind::kElementCount, .element_count = 1}}));
  driver.Feed({{"k", "a", At(2), {Span(0, 10)}}});
  driver.AdvanceTo(At(50));
  driver.Feed({{"k", "b", At(3), {Span(0, 10)}}});
  CHECK(DrainGroups(driver).empty());
  CHECK(driver.watermarks[0] == At(2));
  CHECK_THAT(driver.kernel().DescribeHold(), HasText("when all input has arrived"));

  driver.AdvanceTo(Timestamp::Max());
  CHECK(DrainGroups(driver) == std::vector<Value>{{"k", "a,b,", At(9), {Span(0, 10)}, kOnlyPane}});
}

// Feeds `blocks` blocks of one key, and returns their values as encoded.
std::string FeedOneKey(StageDriver& driver, int blocks) {
  std::string encoded;
  for (int block = 0; block < blocks; ++block) {
    std::vector<Value> values;
    for (int i = 0; i < 20; ++i) {
      values.push_back({"hot", std::to_string(block * 20 + i) + std::string(100, 'x')});
      encoded += EncodeBytes(values.back().value);
    }
    driver.Feed(values);
  }
  driver.AdvanceTo(Timestamp::Max());
  return encoded;
}

TEST_CASE("a group far larger than memory is paged, keeps its order and can be read twice") {
  constexpr size_t kWorkingBytes = 32 << 10;
  StageDriver driver(GroupingPlan(GlobalCoders()), {}, kWorkingBytes);
  const std::string values = FeedOneKey(driver, 1'000);
  REQUIRE(values.size() > 60 * kWorkingBytes);

  const auto attempt = driver.Begin(*driver.TakeBundle());
  const std::string input = ReadAll(*attempt);
  ByteReader in(input);
  DecodeHeader(in, /*is_global=*/true);
  CHECK(in.GetBytes() == "hot");
  StateRequest request{.kind = StateRequest::Kind::kIterableRest,
                       .key = std::string(ReadIterable(in, [&] { in.Fail(); }))};
  CHECK((in.ok() && in.done()));
  CHECK((ReadState(*attempt, request) == values));
  CHECK((ReadState(*attempt, request) == values));
  CHECK(Must(attempt->OnState(request)).data.size() < kWorkingBytes);
  CHECK_FALSE(attempt->SplittableCount());

  const CountingStore::Counts& counts = driver.blocks.counts;
  CHECK(counts.most_pinned_bytes < kWorkingBytes);
  CHECK(counts.largest_put < kWorkingBytes);
  CHECK(counts.written_bytes < 5 * values.size());

  request.key = "forged";
  CHECK(absl::IsInvalidArgument(attempt->OnState(request).status()));
}

TEST_CASE("a merge of values that each exceed memory holds only two at a time") {
  constexpr size_t kValueBytes = 50'000;
  StageDriver driver(GroupingPlan(GlobalCoders()), {}, 8'000);
  std::vector<Value> input;
  for (char c = 'a'; c <= 'i'; ++c) {
    input.push_back({"k", std::string(kValueBytes, c)});
    driver.Feed({input.back()});
  }
  driver.AdvanceTo(Timestamp::Max());
  CHECK((DrainGroups(driver) == GroupNaively(input, {})));
  CHECK(driver.blocks.counts.most_pinned_bytes < 3 * kValueBytes);
}

TEST_CASE("a failure of the block store fails the grouping attempt, wherever it strikes") {
  StageDriver driver(GroupingPlan(GlobalCoders()), {}, 4'000);
  FeedOneKey(driver, 10);
  const auto bundle = driver.TakeBundle();
  absl::Status& fault =
      GENERATE(true, false) ? driver.blocks.read_status : driver.blocks.put_status;
  fault = absl::DataLossError("the spill file is damaged");
  CHECK(driver.Begin(*bundle)->NextInput().status() == fault);
}

TEST_CASE("a grouping without a program writes whole groups to its output") {
  Plan plan = GroupingPlan(GlobalCoders(), {}, /*is_bounded=*/GENERATE(true, false));
  Stage& stage = plan.stages[0];
  stage.program.reset();
  stage.has_state_backed_groups = false;
  stage.outputs[0].coders.element.components[1] = {urn::kIterableCoder, "", {{urn::kBytesCoder}}};
  StageDriver driver(plan, {}, 500);
  const std::vector<Value> input(200, {"k", "v"});
  driver.Feed(input);
  driver.AdvanceTo(Timestamp::Max());
  CHECK(DrainGroups(driver).empty());
  REQUIRE(driver.emitted.size() == 1);
  CHECK(DecodeGroups(ContentOf(driver.emitted[0].block), true, nullptr) == GroupNaively(input, {}));
}

TEST_CASE("a window function that merges windows it was not given is reported") {
  StageDriver driver(GroupingPlan(IntervalCoders(), {.merging = Merging::kBySdk}));
  driver.sdk.answer = [](ByteReader& question, ByteWriter& answer) {
    ReadIterable(question, [&] { GetIntervalWindow(question); });
    ByteWriter other;
    other.PutBigEndian(uint32_t{2});
    other.PutRaw(EncodeWindow(Span(50, 60)) + EncodeWindow(Span(55, 65)));
    ByteReader other_question(other.view());
    MergeSessions(other_question, answer);
  };
  driver.Feed({{"k", "v", At(1), {Span(1, 5)}}});
  driver.AdvanceTo(Timestamp::Max());
  CHECK_THAT(driver.Begin(*driver.TakeBundle())->NextInput().status().ToString(),
             HasText("The window function of 'Work'"));
}

TEST_CASE("a kernel reads only its own key groups") {
  const bool is_bounded = GENERATE(true, false);
  StageDriver driver(GroupingPlan(GlobalCoders(), {}, is_bounded),
                     {.first_key_group = 2, .end_key_group = 5});
  std::vector<Value> all;
  std::vector<Value> own;
  for (int i = 0; i < 60; ++i) {
    all.push_back({std::to_string(i), "v"});
    const int group = KeyGroupOf(EncodeBytes(all.back().key), driver.plan.key_groups);
    if (group >= 2 && group < 5) own.push_back(all.back());
  }
  driver.Feed(all);
  driver.AdvanceTo(Timestamp::Max());
  CHECK(DrainGroups(driver) == GroupNaively(own, {}));
}

TEST_CASE("windows fire as the watermark passes, and data for an expired one is counted") {
  StageDriver driver(GroupingPlan(IntervalCoders(), {}, /*is_bounded=*/false));
  driver.Feed({{"k", "a", At(2), {Span(0, 10)}}, {"k", "b", At(12), {Span(10, 20)}}});
  driver.AdvanceTo(At(15));
  CHECK(driver.watermarks[0] == At(2));
  CHECK(DrainGroups(driver) == std::vector<Value>{{"k", "a,", At(9), {Span(0, 10)}, kOnlyPane}});
  CHECK(driver.watermarks[0] == At(15));

  driver.Feed({{"k", "late", At(3), {Span(0, 10)}}, {"j", "late", At(4), {Span(0, 10)}}});
  CHECK(DrainGroups(driver).empty());
  const MetricKey dropped{
      urn::kUserCounter,
      urn::kSumInt64,
      {{"PTRANSFORM", "Work"}, {"NAMESPACE", "joist"}, {"NAME", "dropped_late"}}};
  CHECK(driver.metrics.payloads().at(dropped) == "\x02");

  driver.AdvanceTo(Timestamp::Max());
  CHECK(driver.watermarks[0] == At(19));
  CHECK(DrainGroups(driver).size() == 1);
  CHECK(driver.kernel().is_done());
}

TEST_CASE("a processing-time trigger wakes the kernel, which has no work until then") {
  const Trigger delayed{.kind = Trigger::Kind::kAfterProcessingTime,
                        .time_steps = {{.delay = Duration(100)}}};
  StageDriver driver(GroupingPlan(GlobalCoders(), {.trigger = delayed}, /*is_bounded=*/false));
  driver.Send(event::ClockAdvanced{At(1'000)});
  driver.Feed({{"k", "a", At(2)}});
  CHECK(DrainGroups(driver).empty());
  CHECK(driver.wake_at == At(1'100));

  driver.Send(event::ClockAdvanced{At(1'100)});
  CHECK(DrainGroups(driver).size() == 1);
  CHECK(driver.wake_at == Timestamp::Max());
}

TEST_CASE("a key is in one stateful bundle at a time, in order, and bundles are bounded") {
  constexpr size_t kWorkingBytes = 4'000;
  StageDriver driver(TwoStagePlan(Stage::Kind::kStateful, GlobalCoders()), {.parallelism = 3},
                     kWorkingBytes);
  for (int round = 0; round < 30; ++round) {
    std::vector<Value> values(20);
    for (int key = 0; key < 20; ++key) values[key] = {std::to_string(key), std::to_string(round)};
    driver.Feed(values);
  }
  driver.AdvanceTo(Timestamp::Max());

  std::map<std::string, int> next_round;
  size_t most_running = 0;
  while (driver.kernel().has_ready_work()) {
    std::vector<std::unique_ptr<Transaction>> running;
    std::map<std::string, size_t> owners;
    while (const auto bundle = driver.TakeBundle()) {
      const std::string input = ReadAll(*running.emplace_back(driver.Begin(*bundle)));
      CHECK(input.size() < kWorkingBytes / 2);
      for (const Value& value : DecodeValues(input, /*is_global=*/true)) {
        REQUIRE(owners.emplace(value.key, running.size()).first->second == running.size());
        REQUIRE(value.value == std::to_string(next_round[value.key]++));
      }
    }
    most_running = std::max(most_running, running.size());
    for (const auto& attempt : running) driver.Commit(Must(attempt->Finish({})));
  }
  CHECK(most_running >= 3);
  CHECK(next_round.size() == 20);
  for (const auto& [key, round] : next_round) CHECK(round == 30);
  CHECK(driver.kernel().is_done());
}

}  // namespace
}  // namespace joist::internal::kernel_test
