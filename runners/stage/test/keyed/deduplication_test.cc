#include "joist/model/deduplication.h"

#include <map>
#include <random>

#include "joist/model/metric_payloads.h"
#include "joist/stage/memory_store.h"
#include "keyed/deduplicating_step.h"
#include "stage_driver.h"

namespace joist::internal::kernel_test {
namespace {

constexpr Duration kHorizon{800};

Plan DeduplicatingPlan(const ValueCoders& coders = GlobalCoders()) {
  Plan plan = TwoStagePlan(Stage::Kind::kStateful, coders);
  plan.stages[0].transform_names = {"Once"};
  plan.stages[0].deduplicates_for = kHorizon;
  return plan;
}

std::vector<Value> Ids(int begin, int end, int64_t time = 0) {
  std::vector<Value> values;
  values.reserve(end - begin);
  for (int id = begin; id < end; ++id) values.push_back({std::to_string(id), "", At(time)});
  return values;
}

int64_t Counter(const MetricSet& metrics, const std::string& name) {
  for (const auto& [key, payload] : metrics.payloads()) {
    if (key.labels.contains("NAME") && key.labels.at("NAME") == name) {
      return DecodeSum(payload).value();
    }
  }
  return 0;
}

class WatchedStore final : public OrderedStore {
 public:
  absl::StatusOr<std::optional<std::string>> Get(int group, std::string_view key) const override {
    ++gets;
    if (!read_status.ok()) return read_status;
    return inner_->Get(group, key);
  }

  absl::Status Scan(int group, std::string_view begin, std::string_view end,
                    const Visitor& visit) const override {
    if (!read_status.ok()) return read_status;
    return inner_->Scan(group, begin, end, [&](std::string_view key, std::string_view value) {
      ++scanned;
      return visit(key, value);
    });
  }

  absl::Status Apply(int group, const std::vector<StoreWrite>& writes) override {
    return inner_->Apply(group, writes);
  }

  size_t size() const {
    size_t size = 0;
    Must(inner_->Scan(0, "", "\xff", [&](auto /*key*/, auto /*value*/) { return ++size > 0; }));
    return size;
  }

  mutable int64_t gets = 0;
  mutable int64_t scanned = 0;
  absl::Status read_status;

 private:
  std::unique_ptr<OrderedStore> inner_ = MakeMemoryStore(1);
};

// Stands in for the kernel of a stage with one key group.
class IdRig {
 public:
  explicit IdRig(size_t filter_bytes = size_t{1} << 20) : filter_bytes_(filter_bytes) { Restart(); }

  // Loses all that is not in the store.
  void Restart() { summaries_ = std::make_shared<IdSummaries>(1, IdSummary(filter_bytes_)); }

  absl::StatusOr<std::vector<Value>> Attempt(const std::vector<Value>& input, bool commits) {
    const auto bytes = std::make_shared<std::string>(EncodeValues(input));
    const std::unique_ptr<KeyedStep> step = Must(MakeDeduplicatingStep(
        {.stage = plan_.stages[0],
         .store = store,
         .sdk = sdk_,
         .key_group_count = 1,
         .key_groups = {0},
         .read_input = [&](int /*group*/) { return std::vector<PinnedBytes>{{*bytes, bytes}}; },
         .input_watermark = watermark_},
        summaries_));
    const absl::StatusOr<std::optional<InputChunk>> chunk = step->NextInput();
    if (!chunk.ok()) return chunk.status();
    const KeyedChanges changes = Must(step->Finish());
    if (commits) {
      Must(store.Apply(0, changes.deltas.at(0).writes));
      schedule_ = changes.deltas.at(0).schedule;
      metrics.Add(changes.metrics);
    }
    return DecodeValues(chunk->value_or(InputChunk()).bytes, /*is_global=*/true);
  }

  std::vector<Value> Send(const std::vector<Value>& input) { return Must(Attempt(input, true)); }

  void SetWatermark(Timestamp watermark) { watermark_ = watermark; }
  void AdvanceWatermark(Timestamp watermark) {
    SetWatermark(watermark);
    for (int bundles = 0; schedule_.event_time < watermark_; ++bundles) {
      REQUIRE(bundles < 10);
      Send({});
    }
  }

  size_t filter_bytes() const { return summaries_->front().filter.bytes(); }

  WatchedStore store;
  MetricSet metrics;

 private:
  const Plan plan_ = DeduplicatingPlan();
  const size_t filter_bytes_;
  ScriptedSdk sdk_;
  std::shared_ptr<IdSummaries> summaries_;
  KeyGroupSchedule schedule_;
  Timestamp watermark_ = Timestamp::Min();
};

// Sends new ids, 200 to a bundle. Returns how many passed.
size_t SendInBundles(IdRig& rig, int begin, int end, int64_t time = 0) {
  size_t passed = 0;
  for (; begin < end; begin += 200) passed += rig.Send(Ids(begin, begin + 200, time)).size();
  return passed;
}

TEST_CASE("the kernel passes the first value of each id and window, and ends with its input") {
  StageDriver driver(DeduplicatingPlan(IntervalCoders()));
  const Value first{"a", "first", At(5), {Span(0, 10)}};
  driver.Feed({first, {"a", "same bundle", At(6), {Span(0, 10)}}});
  CHECK(driver.Drain() == std::vector{first});

  driver.Feed({{"a", "two windows", At(7), {Span(0, 10), Span(5, 15)}}});
  CHECK(driver.Drain() == std::vector<Value>{{"a", "two windows", At(7), {Span(5, 15)}}});
  CHECK(Counter(driver.metrics, kDuplicatesDropped) == 2);

  driver.AdvanceTo(At(10));
  driver.Feed({{"b", "too late", At(8), {Span(0, 10)}}});
  CHECK(driver.Drain().empty());
  driver.AdvanceTo(Timestamp::Max());
  driver.Drain();
  CHECK(driver.kernel().is_done());
}

TEST_CASE("an id is remembered until the watermark has passed its horizon") {
  IdRig rig;
  rig.Send(Ids(0, 1, 100));
  rig.AdvanceWatermark(At(100) + kHorizon);
  CHECK(rig.Send(Ids(0, 1, 950)).empty());
  rig.AdvanceWatermark(At(101) + kHorizon);
  CHECK(rig.Send(Ids(0, 1, 950)).size() == 1);

  // The first expiry must not take the id's second life with it.
  rig.AdvanceWatermark(At(950) + kHorizon);
  CHECK(rig.Send(Ids(0, 1, 2000)).empty());
}

TEST_CASE("the filter spares the store nearly all lookups of new ids, and no error loses one") {
  IdRig rig;
  CHECK(SendInBundles(rig, 0, 10'000) == 10'000);
  CHECK(rig.store.gets < 300);
  CHECK(Counter(rig.metrics, kStoreReads) == rig.store.gets);
  CHECK(rig.store.scanned < 10'000);

  // While all hashes have one segment, only its false positives can reach the store.
  IdRig small;
  CHECK(SendInBundles(small, 0, 3000) == 3000);
  CHECK(small.filter_bytes() == IdFilter::kSegmentBytes);
  CHECK(Counter(small.metrics, kIdsScanned) == 0);
  CHECK(small.store.gets > 0);
}

TEST_CASE("after a restart the filter is rebuilt a little at a time, and no repeat passes") {
  IdRig rig;
  SendInBundles(rig, 0, 6000);
  rig.Restart();
  rig.store.scanned = 0;

  CHECK(rig.Send(Ids(0, 10)).empty());
  CHECK(rig.store.scanned < 1100);
  CHECK(SendInBundles(rig, 0, 1000) == 0);

  rig.store.gets = 0;
  CHECK(SendInBundles(rig, 6000, 7000) == 1000);
  CHECK(rig.store.gets < 10);
}

TEST_CASE("a filter that may not grow leaves the rest to the store") {
  IdRig rig(IdFilter::kSegmentBytes);
  CHECK(SendInBundles(rig, 0, 5000) == 5000);
  CHECK(SendInBundles(rig, 0, 5000) == 0);
  CHECK(rig.filter_bytes() == IdFilter::kSegmentBytes);
}

TEST_CASE("expiry frees the store and the filter, so a long stream costs no more than a short") {
  IdRig rig;
  SendInBundles(rig, 0, 5000);
  REQUIRE(rig.filter_bytes() > 2 * IdFilter::kSegmentBytes);

  for (int round = 1; round <= 25; ++round) {
    const int64_t time = round * 2 * kHorizon.count();
    rig.AdvanceWatermark(At(time));
    REQUIRE(rig.store.size() == 0);
    rig.store.gets = 0;
    SendInBundles(rig, 5000 + 600 * round, 5600 + 600 * round, time);
    REQUIRE(rig.store.gets < 30);
  }
  CHECK(rig.filter_bytes() <= 2 * IdFilter::kSegmentBytes);
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.store.size() == 0);
}

TEST_CASE("through failed attempts, failed reads and restarts, ids pass as a plain map says") {
  const int seed = GENERATE(range(0, 4));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  IdRig rig;
  std::map<std::string, Timestamp> expiries;

  for (int64_t now = 0; now < 2500; now += below(80)) {
    rig.SetWatermark(At(now));
    const int first = below(6000);
    const std::vector<Value> input = Ids(first, first + below(400), now + below(300));
    if (below(4) == 0) Must(rig.Attempt(input, /*commits=*/false));
    if (below(20) == 0) rig.Restart();
    if (below(4) == 0) {
      rig.store.read_status = absl::DataLossError("unreadable");
      rig.Attempt(input, /*commits=*/false).IgnoreError();
      rig.store.read_status = absl::OkStatus();
    }

    std::vector<Value> expected;
    for (const Value& value : input) {
      if (expiries.contains(value.key) && expiries[value.key] >= At(now)) continue;
      expiries[value.key] = value.time + kHorizon;
      expected.push_back(value);
    }
    REQUIRE(rig.Send(input) == expected);
  }
  rig.AdvanceWatermark(Timestamp::Max());
  CHECK(rig.store.size() == 0);
}

TEST_CASE("a store that cannot be read fails the attempt, rather than pass a repeat") {
  IdRig rig;
  rig.Send(Ids(0, 1));
  rig.store.read_status = absl::DataLossError("unreadable");
  CHECK(absl::IsDataLoss(rig.Attempt(Ids(0, 1), /*commits=*/true).status()));
}

}  // namespace
}  // namespace joist::internal::kernel_test
