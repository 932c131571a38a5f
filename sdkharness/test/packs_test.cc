#include "joist/harness/packs.h"

#include <map>
#include <random>
#include <string>
#include <vector>

#include "catch.h"

namespace joist::internal {
namespace {

struct AddUp {
  static int64_t CreateAccumulator() { return 0; }
  static void MergeAccumulators(int64_t& sum, int64_t other) { sum += other; }
};

template <typename K>
void CheckMerging(size_t max_bytes, K (*key_of)(int)) {
  std::mt19937 random(1);
  std::map<K, int64_t> expected;
  std::vector<Bytes> packs;
  for (int i = 0; i < 40; ++i) {
    ByteWriter pack;
    for (int j = 0; j < 50; ++j) {
      const std::pair<K, int64_t> partial(key_of(static_cast<int>(random() % 700)), random() % 9);
      joist::Encode(partial, pack);
      expected[partial.first] += partial.second;
    }
    packs.push_back({pack.Release()});
  }

  PackMerger<K, AddUp> merger(max_bytes);
  for (int round = 0; round < 2; ++round) {
    std::map<K, int64_t> merged;
    merger.Merge(AddUp(), Iterable<Bytes>(packs),
                 [&](const auto& key, int64_t sum) { REQUIRE(merged.emplace(key, sum).second); });
    CHECK((merged == expected));
  }
}

TEST_CASE("each key of some packs is merged once, also if they take several passes") {
  const size_t max_bytes = GENERATE(1, 4'000, 1'000'000);
  CheckMerging<int64_t>(max_bytes, [](int n) { return int64_t{n - 300}; });
  CheckMerging<std::string>(max_bytes, [](int n) { return std::string(n % 30, 'x') + char(n); });
  CheckMerging<std::pair<int, int>>(max_bytes, [](int n) { return std::pair(n % 7, -n); });
}

TEST_CASE("a pack that is cut short is an error") {
  PackMerger<int64_t, AddUp> merger;
  const auto ignore = [](int64_t /*key*/, int64_t /*sum*/) {};
  CHECK_THROWS_AS(merger.Merge(AddUp(), Iterable<Bytes>({{"\x01\x02\x03"}}), ignore), HarnessError);
}

}  // namespace
}  // namespace joist::internal
