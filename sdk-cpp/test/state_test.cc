#include <chrono>
#include <map>
#include <random>
#include <set>

#include "catch.h"
#include "engines.h"
#include "joist/joist.h"

namespace joist {
namespace {

using std::chrono::seconds;
using test::HasText;
using Entry = std::pair<std::string, int64_t>;
using Lines = std::vector<std::string>;

Timestamp At(int64_t second) { return Timestamp() + seconds(second); }

template <typename Numbers>
std::string Join(const Numbers& numbers) {
  std::string text;
  for (const int64_t number : numbers) text += std::to_string(number) + " ";
  return text + "|";
}

std::multiset<int64_t> Sorted(const std::vector<int64_t>& numbers) {
  return {numbers.begin(), numbers.end()};
}

// Applies each number to every kind of state, and emits what they then hold.
struct Exercise {
  void Process(const Entry& entry, Emitter<std::string>& emit) {
    const int64_t n = entry.second;
    if (n % 11 == 0) {
      bag.Clear();
      multimap.Clear();
      list.Clear(At(2), At(5));
    }
    if (n % 3 == 0) {
      set.Remove(n % 4);
      multimap.Remove(n % 4);
    } else {
      set.Add(n % 4);
      multimap.Add(n % 4, n);
    }
    const int64_t before = last.Read().value_or(-1) + map.Get(n % 4).value_or(-1);
    last.Write(n);
    map.Put(n % 4, n);
    bag.Add(n);
    total.Add(n);
    list.Add(At(n % 7), n % 7);
    if (n % 2 == 0) return;  // So that some bundles write without reading.

    std::vector<int64_t> listed;
    for (const auto& [time, value] : list.Read(At(1))) listed.push_back(value);
    emit(entry.first + Join(std::vector{before, total.Read()}) + Join(Sorted(bag.Read())) +
         Join(Sorted(set.Read())) + Join(Sorted(multimap.Keys())) + Join(Sorted(multimap.Get(1))) +
         Join(listed));
  }

  static constexpr bool kRequiresTimeSortedInput = true;

  ValueState<int64_t> last{"last"};
  BagState<int64_t> bag{"bag"};
  CombiningState<int64_t, Sum> total{"total"};
  SetState<int64_t> set{"set"};
  MapState<int64_t, int64_t> map{"map"};
  MultimapState<int64_t, int64_t> multimap{"multimap"};
  OrderedListState<int64_t> list{"list"};
};

// The same with standard containers, for one key.
struct Model {
  void Apply(const Entry& entry, Lines& lines) {
    const int64_t n = entry.second;
    if (n % 11 == 0) {
      bag.clear();
      multimap.clear();
      list.erase(list.lower_bound(2), list.lower_bound(5));
    }
    if (n % 3 == 0) {
      set.erase(n % 4);
      multimap.erase(n % 4);
    } else {
      set.insert(n % 4);
      multimap[n % 4].insert(n);
    }
    const int64_t before = std::exchange(last, n) + (map.contains(n % 4) ? map[n % 4] : -1);
    map[n % 4] = n;
    bag.insert(n);
    total += n;
    list.insert(n % 7);
    if (n % 2 == 0) return;

    std::vector<int64_t> keys;
    keys.reserve(multimap.size());
    for (const auto& [key, values] : multimap) keys.push_back(key);
    lines.push_back(entry.first + Join(std::vector{before, total}) + Join(bag) + Join(set) +
                    Join(keys) + Join(multimap.contains(1) ? multimap[1] : Sorted({})) +
                    Join(std::vector(list.lower_bound(1), list.end())));
  }

  int64_t last = -1;
  int64_t total = 0;
  std::multiset<int64_t> bag;
  std::set<int64_t> set;
  std::map<int64_t, int64_t> map;
  std::map<int64_t, std::multiset<int64_t>> multimap;
  std::multiset<int64_t> list;
};

TEST_CASE("every kind of state behaves as its standard container, across bundles and retries") {
  const int seed = GENERATE(range(0, 3));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const Pipeline pipeline({.engine = "direct", .direct_seed = seed});
  TestStream<Entry> stream;
  std::map<std::string, Model> models;
  Lines expected;
  for (int64_t second = 0; second < 80; ++second) {
    const Entry entry(random() % 2 == 0 ? "a" : "b", random() % 100);
    models[entry.first].Apply(entry, expected);
    stream.Add(At(second), {entry});
    if (random() % 5 == 0) stream.AdvanceWatermark(At(second + 1));
  }

  pipeline | stream | ParDo(Exercise()) | AssertThat(HasElements(expected));

  test::CheckSucceeds(pipeline);
}

// A value sets an alarm for that second, and 0 clears it. A ringing alarm snoozes once.
struct Alarms {
  void Process(const Entry& entry, Emitter<std::string>& /*emit*/) {
    if (entry.second == 0) return alarm.Clear();
    alarm.Set(At(entry.second));
  }

  void OnTimer(const std::string& key, const FiredTimer& timer, const ElementInfo& info,
               Emitter<std::string>& emit) {
    rung.Add(timer.time.millis() / 1000);
    emit(key + " " + timer.name + timer.tag + " at " + std::to_string(info.timestamp.millis()));
    if (timer.tag.empty()) alarm.SetAfter(seconds(1), {"+snooze", info.timestamp + Duration(1)});
  }

  void OnWindowExpiration(const std::string& key, Emitter<std::string>& emit) const {
    emit(key + " rang " + Join(rung.Read()));
  }

  EventTimer alarm{"alarm"};
  BagState<int64_t> rung{"rung"};
};

TEST_CASE("timers can be moved, cleared and tagged, and fire before their window expires") {
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Entry> stream;
  stream.Add(At(1), {{"moved", 5}, {"cleared", 6}, {"kept", 2}}).AdvanceWatermark(At(4));
  stream.Add(At(4), {{"moved", 9}, {"cleared", 0}});

  pipeline | stream | WindowInto(FixedWindows{seconds(60)}) | ParDo(Alarms()) |
      AssertThat(HasElements(Lines{"kept alarm at 2000", "kept alarm+snooze at 2001",
                                   "moved alarm at 9000", "moved alarm+snooze at 9001",
                                   "kept rang 2 3 |", "moved rang 9 10 |", "cleared rang |"}));

  test::CheckSucceeds(pipeline);
}

// Emits a key's sum an hour after its first element.
struct Hourly {
  void Process(const Entry& entry, Emitter<int64_t>& /*emit*/) {
    if (sum.IsEmpty()) flush.SetAfter(std::chrono::hours(1));
    sum.Add(entry.second);
  }

  void OnTimer(const std::string& /*key*/, Emitter<int64_t>& emit) {
    emit(sum.Read());
    sum.Clear();
  }

  CombiningState<int64_t, Sum> sum{"sum"};
  ProcessingTimer flush{"flush"};
};

TEST_CASE("a processing-time timer follows the test clock") {
  const Pipeline pipeline;
  TestStream<Entry> stream;
  stream.Add(At(1), {{"k", 1}}).AdvanceProcessingTime(std::chrono::minutes(40));
  stream.Add(At(2), {{"k", 2}}).AdvanceProcessingTime(std::chrono::minutes(40));
  stream.Add(At(3), {{"k", 4}});

  pipeline | stream | ParDo(Hourly()) | AssertThat(HasElements({3, 4}));

  test::CheckSucceeds(pipeline);
}

TEST_CASE("state that cannot work is refused before it runs") {
  const Pipeline pipeline;
  const auto entries = pipeline | Create<Entry>({{"k", 1}});
  std::string cause;
  SECTION("on merging windows") {
    entries | WindowInto(Sessions{seconds(1)}) | ParDo(Hourly());
    cause = "merg";
  }
  SECTION("under a name that is taken") {
    entries | ParDo(Hourly{.flush = ProcessingTimer("sum")});
    cause = "a name of its own";
  }

  const PipelineResult result = pipeline.Run();

  CHECK(result.job_id.empty());
  CHECK_THAT(result.error, HasText(cause) && HasText("ParDo(Hourly)"));
}

}  // namespace
}  // namespace joist
