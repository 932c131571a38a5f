#include "joist/transforms/side_inputs.h"

#include <atomic>
#include <numeric>

#include "engines.h"
#include "joist/harness/user_metrics.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/group_by_key.h"

namespace joist::test {
namespace {

using Entry = std::pair<std::string, int>;
using Entries = std::vector<Entry>;

std::atomic<int> decodings;

struct Costly {
  int value = 0;
};

}  // namespace
}  // namespace joist::test

template <>
struct joist::Coder<joist::test::Costly> {
  static void Encode(const test::Costly& costly, ByteWriter& out) {
    joist::Encode(costly.value, out);
  }
  static test::Costly Decode(ByteReader& in) {
    ++test::decodings;
    return {joist::Decode<int>(in)};
  }
};

namespace joist::test {
namespace {

int SumOf(const Iterable<int>& values) { return std::accumulate(values.begin(), values.end(), 0); }

const auto kAdd = [](int n, int other) { return n + other; };
const auto kAt = [](const std::string& key, const MapView<std::string, int>& map) {
  return map.At(key);
};

TEST_CASE("singletons and iterables arrive in their order, among the other parameters") {
  const auto mix = [](int n, int single, Emitter<int>& emit, const Iterable<int>& several,
                      const ElementInfo& /*info*/, int fallback, const Iterable<int>& none) {
    if (none.empty()) emit(n + single + 2 * SumOf(several) + 3 * fallback);
  };
  const Pipeline pipeline(OnEachEngine());
  const auto nothing = pipeline | Create(std::vector<int>());
  const auto numbers = pipeline | Create({1, 2});
  numbers |
      ParDo(mix, AsSingleton(pipeline | Create({100}), -1), AsIterable(numbers),
            AsSingleton(nothing, 1000), AsIterable(nothing)) |
      AssertThat(HasElements({3107, 3108}));
  CheckSucceeds(pipeline);
}

TEST_CASE("maps and multimaps are read by key") {
  const auto look_up = [](const std::string& key, const MapView<std::string, int>& map,
                          const MultimapView<std::string, int>& multimap) {
    return key + " " + std::to_string(map.Find(key).value_or(-1)) + " " +
           std::to_string(SumOf(multimap.Get(key))) + " of " +
           std::to_string(map.Keys().ToVector().size()) + " " +
           std::to_string(multimap.Keys().ToVector().size());
  };
  const Pipeline pipeline(OnEachEngine());
  const auto map = pipeline | Create(Entries{{"a", 1}, {"", 2}, {"z", 3}});
  const auto multimap = pipeline | Create(Entries{{"a", 10}, {"a", 20}, {"b", 5}});
  pipeline | Create({"a", "b", ""}) | Map(look_up, AsMap(map), AsMultimap(multimap)) |
      AssertThat(HasElements({"a 1 30 of 3 2", "b -1 5 of 3 2", " 2 0 of 3 2"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("a side input of the wrong shape says what to do") {
  const Pipeline pipeline;
  const auto two = pipeline | Create({1, 2});
  const auto table = pipeline | Create(Entries{{"a", 1}, {"a", 2}});
  SECTION("an empty singleton, which is no element's fault") {
    two | Map(kAdd, AsSingleton(pipeline | Create(std::vector<int>()))).WithDeadLetters();
    CheckFailsWith(pipeline, "is empty: give it a default value");
  }
  SECTION("a singleton of two") {
    two | Map(kAdd, AsSingleton(two)).WithDeadLetters();
    CheckFailsWith(pipeline, "has several elements");
  }
  SECTION("a key with two values") {
    pipeline | Create({"a"}) | Map(kAt, AsMap(table));
    CheckFailsWith(pipeline, "use AsMultimap");
  }
  SECTION("a missing key") {
    pipeline | Create({"b"}) | Map(kAt, AsMap(table));
    CheckFailsWith(pipeline, "lacks a key");
  }
}

// Takes a bundle for each position.
struct ReadInManyBundles {
  static OffsetRange InitialRestriction(int count) { return {0, count}; }

  static void StartBundle() { Counter("side", "bundles").Add(); }

  static Continuation Process(int /*count*/, RestrictionTracker<OffsetRange>& tracker,
                              const Costly& single, const MapView<int, Costly>& map) {
    if (!tracker.TryClaim(tracker.restriction().begin)) return Continuation::Stop();
    Counter("side", "sum").Add(single.value + map.At(0).value);
    return Continuation::Resume();
  }
};

TEST_CASE("a worker decodes a side input once, for all of its bundles") {
  decodings = 0;
  const Pipeline pipeline({.parallelism = 1});
  const auto five = pipeline | Create({5});
  const auto single = five | Map([](int n) { return Costly{n}; });
  const auto map = five | Map([](int n) { return std::pair(0, Costly{10 * n}); });
  five | ParDo(ReadInManyBundles(), AsSingleton(single), AsMap(map));

  const PipelineResult result = pipeline.Run();
  CAPTURE(result.error);
  CHECK(result.metrics.CounterTotal("side", "bundles") == 5);
  CHECK(result.metrics.CounterTotal("side", "sum") == 5 * 55);
  CHECK(decodings == 2);
}

constexpr int kValues = 20'000;

// Whether it has each of the values below exactly once.
bool IsWhole(const Iterable<std::string>& values) {
  std::vector<int> counts(kValues);
  for (const std::string& value : values) ++counts.at(std::stoi(value));
  return counts == std::vector<int>(kValues, 1);
}

TEST_CASE("a group or a side input that is larger than memory can be read twice") {
  const auto fill = [](int key, Emitter<std::pair<int, std::string>>& emit) {
    for (int i = 0; i < kValues; ++i) emit({key, std::to_string(i) + std::string(500, '.')});
  };
  const auto read_group = [](const std::pair<int, Iterable<std::string>>& group) {
    return int{IsWhole(group.second)} + int{IsWhole(group.second)};
  };
  const auto read_side = [](int key, const MultimapView<int, std::string>& table) {
    return int{IsWhole(table.Get(key))} + int{IsWhole(table.Get(key))};
  };
  const Pipeline pipeline({.memory = "2MiB"});
  const auto keys = pipeline | Create({1, 2});
  const auto table = keys | ParDo(fill);
  table | GroupByKey() | Map(read_group) | AssertThat(HasElements({2, 2}));
  keys | Map(read_side, AsMultimap(table)) | AssertThat(HasElements({2, 2}));
  CheckSucceeds(pipeline);
}

}  // namespace
}  // namespace joist::test
