#include "joist/model/proto_conversion.h"

#include "beam/metrics.pb.h"
#include "beam/runner_api.pb.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

void Define(CoderMap& coders, const std::string& id, const char* urn,
            const std::vector<std::string>& components = {}) {
  coders[id].mutable_spec()->set_urn(urn);
  for (const std::string& component : components) coders[id].add_component_coder_ids(component);
}

// Coder "0" is a varint, and each later one holds `copies` of the one before.
CoderMap Tower(int height, size_t copies) {
  CoderMap coders;
  Define(coders, "0", urn::kVarintCoder);
  for (int level = 1; level <= height; ++level) {
    Define(coders, std::to_string(level), "my:coder",
           std::vector(copies, std::to_string(level - 1)));
  }
  return coders;
}

template <typename Proto>
Proto TimeProto(int64_t seconds, int32_t nanos) {
  Proto proto;
  proto.set_seconds(seconds);
  proto.set_nanos(nanos);
  return proto;
}

template <typename Proto>
std::pair<int64_t, int64_t> Parts(const Proto& proto) {
  return {proto.seconds(), proto.nanos()};
}

TEST_CASE("a coder's shared components become a tree") {
  CoderMap coders = Tower(1, 2);
  coders["1"].mutable_spec()->set_payload("payload");
  const CoderSpec varint = Coder(urn::kVarintCoder);

  CHECK(Unwrap(CoderFromProto(coders, "1")) == CoderSpec{"my:coder", "payload", {varint, varint}});
}

TEST_CASE("a coder that is missing, circular or boundless is refused") {
  CoderMap coders;
  Define(coders, "broken", urn::kIterableCoder, {"absent"});
  Define(coders, "a", urn::kIterableCoder, {"b"});
  Define(coders, "b", urn::kIterableCoder, {"a"});

  CHECK_THAT(ErrorOf(CoderFromProto(coders, "broken")), HasText("'absent' is used but not"));
  CHECK_THAT(ErrorOf(CoderFromProto(coders, "a")), HasText("'a' contains itself"));
  CHECK_THAT(ErrorOf(CoderFromProto(Tower(100, 1), "100")), HasText("'100' is nested more than"));
  CHECK_THAT(ErrorOf(CoderFromProto(Tower(60, 2), "60")), HasText("'60' is too large"));
}

TEST_CASE("adding a coder reuses equal ones and overwrites none") {
  CoderMap coders;
  Define(coders, "ints", urn::kVarintCoder);
  Define(coders, "joist_coder_2", urn::kBoolCoder);
  const CoderSpec pair =
      Coder(urn::kKvCoder, {Coder(urn::kVarintCoder), {.urn = "my:coder", .payload = "x"}});

  const std::string id = AddCoder(pair, coders);

  CHECK(Unwrap(CoderFromProto(coders, id)) == pair);
  CHECK(coders.at(id).component_coder_ids(0) == "ints");
  CHECK(coders.at("joist_coder_2").spec().urn() == urn::kBoolCoder);
  CHECK(AddCoder(pair, coders) == id);
  CHECK(coders.size() == 4);
  CHECK(AddCoder({.urn = "my:coder", .payload = "y"}, coders) !=
        coders.at(id).component_coder_ids(1));
}

TEST_CASE("monitoring infos with one key add up") {
  const MetricKey key{urn::kUserCounter, urn::kSumInt64, {{"NAME", "a"}, {"NAMESPACE", "b"}}};
  MonitoringInfos infos;
  infos.Add(MetricToProto(key, Hex("02")));
  infos.Add(MetricToProto(key, Hex("03")));
  MonitoringInfos totals;

  MetricsToProto(MetricsFromProto(infos), totals);

  REQUIRE(totals.size() == 1);
  CHECK(totals[0].urn() == urn::kUserCounter);
  CHECK(totals[0].labels().at("NAME") == "a");
  CHECK(totals[0].payload() == Hex("05"));
  CHECK(MetricKeyFromProto(totals[0]) == key);
}

TEST_CASE("timestamps convert over Beam's whole range, rounding down") {
  using Pair = std::pair<int64_t, int64_t>;
  const auto read = [](int64_t seconds, int32_t nanos) {
    return TimestampFromProto(TimeProto<google::protobuf::Timestamp>(seconds, nanos));
  };

  CHECK(Parts(TimestampToProto(Timestamp::FromMillis(-1))) == Pair{-1, 999'000'000});
  CHECK(Parts(TimestampToProto(Timestamp::Min())) == Pair{-9'223'372'036'855, 225'000'000});
  CHECK(read(-9'223'372'036'855, 225'000'000) == Timestamp::Min());
  CHECK(read(1, 2'999'999).millis() == 1'002);
  CHECK(read(0, -1).millis() == -1);
  CHECK(read(INT64_MAX, INT32_MAX) == Timestamp::Max());
  CHECK(read(INT64_MIN, INT32_MIN) == Timestamp::Min());
}

TEST_CASE("durations convert with one sign throughout, and saturate") {
  const auto read = [](int64_t seconds, int32_t nanos) {
    return DurationFromProto(TimeProto<google::protobuf::Duration>(seconds, nanos));
  };

  CHECK(Parts(DurationToProto(Duration(-1'500))) == std::pair<int64_t, int64_t>{-1, -500'000'000});
  CHECK(read(-1, -500'999'999).count() == -1'500);
  CHECK(Timestamp::Min() + read(INT64_MAX, 0) == Timestamp::Max());
}

}  // namespace
}  // namespace joist::internal
