#include "joist/model/metrics.h"

#include <google/protobuf/text_format.h>

#include "beam/metrics.pb.h"
#include "joist/model/metric_payloads.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

std::string Total(const char* type, const std::vector<std::string>& payloads) {
  const MetricKey key{.urn = "my:metric", .type = type};
  MetricSet metrics;
  for (const std::string& payload : payloads) metrics.Add(key, payload);
  return metrics.payloads().at(key);
}

void CheckTotal(const char* type, const std::vector<std::string>& parts, const char* expected) {
  CAPTURE(type, parts);
  std::vector<std::string> payloads;
  payloads.reserve(parts.size());
  for (const std::string& hex : parts) payloads.push_back(Hex(hex));
  CHECK(Total(type, payloads) == Hex(expected));
}

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

template <typename Message>
void CheckMessageTotal(const char* type, const std::string& a, const std::string& b,
                       const std::string& expected) {
  Message total;
  REQUIRE(total.ParseFromString(Total(
      type, {FromText<Message>(a).SerializeAsString(), FromText<Message>(b).SerializeAsString()})));
  CHECK(total.DebugString() == FromText<Message>(expected).DebugString());
}

TEST_CASE("payloads are encoded as Beam defines them") {
  const DistributionData distribution{.count = 2, .sum = 300, .min = -1, .max = 301};
  const GaugeData gauge{.time = Timestamp::FromMillis(1000), .value = 7};
  const std::string distribution_bytes = Hex("02 ac02 ffffffffffffffffff01 ad02");
  const std::string progress_bytes = Hex("00000001 3ff8000000000000");

  CHECK(EncodeSum(300) == Hex("ac02"));
  CHECK(DecodeSum(Hex("ac02")) == 300);
  CHECK(EncodeDistribution(distribution) == distribution_bytes);
  CHECK(DecodeDistribution(distribution_bytes) == distribution);
  CHECK(EncodeGauge(gauge) == Hex("e807 07"));
  CHECK(DecodeGauge(Hex("e807 07")) == gauge);
  CHECK(EncodeProgress({1.5}) == progress_bytes);
}

TEST_CASE("a malformed payload decodes to nothing") {
  CHECK_FALSE(DecodeSum(""));
  CHECK_FALSE(DecodeSum(Hex("01 01")));
  CHECK_FALSE(DecodeDistribution(Hex("01 01 01")));
  CHECK_FALSE(DecodeGauge(Hex("01")));
}

TEST_CASE("sums add up, and wrap around on overflow") {
  CheckTotal(urn::kSumInt64, {"05", "ffffffffffffffffff01", "7f"}, "8301");
  CheckTotal(urn::kSumInt64, {"ffffffffffffffff7f", "01"}, "80808080808080808001");
  CheckTotal(urn::kSumDouble, {"3ff8000000000000", "3fe0000000000000"}, "4000000000000000");
}

TEST_CASE("distributions merge, without the extremes of empty ones") {
  CheckTotal(urn::kDistributionInt64, {"00 00 00 7f", "02 0a 04 06", "00 00 00 7f", "01 03 03 03"},
             "03 0d 03 06");
  CheckTotal(urn::kDistributionDouble,
             {"01 3ff0000000000000 3ff0000000000000 3ff0000000000000",
              "01 4000000000000000 4000000000000000 4000000000000000"},
             "02 4008000000000000 3ff0000000000000 4000000000000000");
}

TEST_CASE("TypeScript's distributions merge, and keep their form") {
  CheckTotal(urn::kDistributionInt64, {"00000004 02 0a 04 06", "00000004 01 03 03 03"},
             "00000004 03 0d 03 06");
  CHECK(DecodeDistribution(Hex("00000004 02 0a 04 06")) == DistributionData{2, 10, 4, 6});
  CHECK(DecodeDistribution(Hex("00 00 00 04")) == DistributionData{0, 0, 0, 4});
}

TEST_CASE("a gauge keeps its latest value, in whatever order they arrive") {
  CheckTotal(urn::kLatestInt64, {"02 0a", "05 0b", "03 0c"}, "05 0b");
  CheckTotal(urn::kLatestDouble, {"05 3ff0000000000000", "03 4000000000000000"},
             "05 3ff0000000000000");
}

TEST_CASE("string sets unite, up to a size") {
  CheckTotal(urn::kStringSet, {"00000002 0163 0161", "ffffffff 02 0162 0161 00"},
             "00000003 0161 0162 0163");

  const std::string full = Hex("00000001 c1843d") + std::string(1'000'001, 'x');
  CHECK(Total(urn::kStringSet, {full, Hex("00000001 0161")}).size() == full.size());
}

TEST_CASE("progress and unknown types are replaced") {
  CheckTotal(urn::kProgress, {"00000001 3ff0000000000000", "00000000"}, "00000000");
  CheckTotal("my:type", {"01", "02"}, "02");
}

TEST_CASE("a malformed payload spoils no total") {
  CheckTotal(urn::kSumInt64, {"80", "02", "", "03", "01 01"}, "05");
  CheckTotal(urn::kBoundedTrie, {"0805", "1203 1205 00"}, "0805");
  CheckTotal(urn::kHistogramInt64, {"0801 1a01 01", "0801 1a01 80"}, "0801 1a01 01");
}

TEST_CASE("sets add up key by key") {
  const MetricKey a{urn::kUserCounter, urn::kSumInt64, {{"NAME", "a"}}};
  const MetricKey b{urn::kUserCounter, urn::kSumInt64, {{"NAME", "b"}}};
  MetricSet total;
  MetricSet bundle;
  total.Add(a, Hex("01"));
  bundle.Add(a, Hex("02"));
  bundle.Add(b, Hex("04"));

  total.Add(bundle);

  CHECK(total.payloads() == std::map<MetricKey, std::string>{{a, Hex("03")}, {b, Hex("04")}});
}

TEST_CASE("histograms add up bucket by bucket") {
  const auto check = CheckMessageTotal<pipeline_pb::HistogramValue>;
  const std::string narrow = "bucket_options { linear { number_of_buckets: 3 width: 1 } } ";
  const std::string wide = "bucket_options { linear { number_of_buckets: 3 width: 9 } } ";

  check(urn::kHistogramInt64, narrow + "count: 3 bucket_counts: [1, 2]",
        narrow + "count: 305 bucket_counts: [0, 300, 5]",
        narrow + "count: 308 bucket_counts: [1, 302, 5]");
  check(urn::kHistogramInt64, narrow + "count: 1 bucket_counts: 1",
        wide + "count: 2 bucket_counts: 2", wide + "count: 2 bucket_counts: 2");
}

std::string Child(const std::string& name, const std::string& content = "") {
  return "children { key: '" + name + "' value { " + content + " } } ";
}

TEST_CASE("tries unite, and shorten their fullest branch to stay within the lower bound") {
  const auto check = CheckMessageTotal<pipeline_pb::BoundedTrie>;
  const std::string cut = Child("a", "truncated: true");

  check(urn::kBoundedTrie, "bound: 9 singleton: ['a', 'x']", "bound: 9 singleton: ['a', 'y']",
        "bound: 9 root { " + Child("a", Child("x") + Child("y")) + "}");
  check(urn::kBoundedTrie, "bound: 9 root { " + Child("a", Child("x")) + Child("b") + "}",
        "bound: 2 singleton: ['a', 'y']", "bound: 2 root { " + cut + Child("b") + "}");
  check(urn::kBoundedTrie, "bound: 9 singleton: ['a', 'x']", "bound: 9 root { " + cut + "}",
        "bound: 9 root { " + cut + "}");
  check(urn::kBoundedTrie, "bound: 9", "bound: 9", "bound: 9");
}

TEST_CASE("a merged trie is never too deep for protobuf to parse") {
  pipeline_pb::BoundedTrie trie;
  for (int i = 0; i < 100'000; ++i) trie.add_singleton("a");
  const std::string deep = trie.SerializeAsString();

  REQUIRE(trie.ParseFromString(Total(urn::kBoundedTrie, {deep, deep, deep})));
  CHECK(trie.root().children().contains("a"));
}

}  // namespace
}  // namespace joist::internal
