#include "harness_checks.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "debug/replay_channel.h"
#include "joist/harness/packs.h"
#include "joist/model/check.h"

namespace joist::internal {
namespace {

struct WrappingSum {
  static uint64_t CreateAccumulator() { return 0; }
  static void MergeAccumulators(uint64_t& sum, const uint64_t& other) { sum += other; }
};

template <typename K>
using Sums = std::map<K, uint64_t>;

template <typename K>
struct NaiveMerge {
  Sums<K> sums;
  bool is_malformed = false;

  // Keys are told apart by their bytes, so one that a worker would write otherwise may be split.
  bool has_usual_keys = true;
};

template <typename K>
NaiveMerge<K> MergeNaively(const std::vector<Bytes>& packs) {
  NaiveMerge<K> merge;
  for (const Bytes& pack : packs) {
    ByteReader in(pack.data);
    while (!in.done()) {
      const char* const start = in.position();
      const K key = Decode<K>(in);
      ByteWriter usual;
      Encode(key, usual);
      merge.has_usual_keys &= usual.view() == in.Since(start);
      merge.sums[key] += Decode<uint64_t>(in);
    }
    merge.is_malformed |= !in.ok();
  }
  return merge;
}

template <typename K>
void CheckMerge(const std::vector<Bytes>& packs, size_t max_bytes) {
  const NaiveMerge<K> expected = MergeNaively<K>(packs);
  Sums<K> sums;
  const auto collect = [&](const auto& key, uint64_t sum) {
    const auto [entry, is_new] = sums.try_emplace(K(key), 0);
    JOIST_CHECK(is_new || !expected.has_usual_keys, "a key came out twice");
    entry->second += sum;
  };
  try {
    PackMerger<K, WrappingSum>(max_bytes).Merge({}, Iterable<Bytes>(packs), collect);
  } catch (const HarnessError& error) {
    JOIST_CHECK(expected.is_malformed, error.what());
    return;
  }
  JOIST_CHECK(!expected.is_malformed && sums == expected.sums, "packs merged to other sums");
}

}  // namespace

void CheckPacks(std::string_view input) {
  constexpr size_t kFewKeysBytes = 512;  // Takes several passes.
  std::vector<Bytes> packs;
  for (ByteReader in(input); !in.done();) packs.push_back({std::string(in.GetBytes())});
  CheckMerge<std::string>(packs, kFewKeysBytes);
  CheckMerge<int64_t>(packs, kFewKeysBytes);
  CheckMerge<std::pair<std::string, bool>>(packs, kFewKeysBytes);
}

void CheckSavedBundle(std::string_view input) {
  size_t given = 0;
  try {
    ReplayChannel replay(input);
    replay.OpenTimers({}, [&](const std::string& /*family*/, std::string_view timers) {
      given += timers.size();
    });
    while (const std::optional<std::string> values = replay.Receive()) given += values->size();
    JOIST_CHECK(given + replay.descriptor().size() < input.size(), "a replay made up input");
    JOIST_CHECK(replay.NextBatchLimit(1, 1) > 0, "a batch can hold nothing");
    replay.ReadSomeState({StateRequest()});
  } catch (const HarnessError& error) {
    JOIST_CHECK(given == 0, error.what());
  }
}

}  // namespace joist::internal
