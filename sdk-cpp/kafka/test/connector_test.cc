// What needs no broker. The rest is in integration/python/kafka_connector.

#include <chrono>
#include <fstream>

#include "catch.h"
#include "client.h"
#include "joist/io/kafka.h"
#include "joist/pipeline.h"
#include "joist/transforms/create.h"
#include "outage.h"
#include "partition_range.h"
#include "settings.h"
#include "surroundings.h"

namespace joist::internal {
namespace {

using std::chrono::seconds;
using test::HasText;

// Never dialled: what is wrong is found before that.
KafkaCluster ClusterWith(KafkaSettings settings) { return {"127.0.0.1:1", std::move(settings)}; }

std::string RefusalOf(const ReadKafka& read) {
  const Pipeline pipeline;
  pipeline | read;
  return pipeline.Run().error;
}

TEST_CASE("a message from before 1970 fails before it is numbered") {
  const Pipeline pipeline;
  pipeline | Create(std::vector{KafkaMessage{.timestamp = Timestamp()}}) |
      WriteKafka(ClusterWith({}), "topic").WithoutValidation();

  CHECK_THAT(pipeline.Run().error, HasText("AssignShard") && HasText("start of 1970"));
}

TEST_CASE("a source that makes no sense is refused") {
  const ReadKafka read(ClusterWith({}), "topic");

  CHECK_THAT(RefusalOf(ReadKafka({}, "topic")), HasText("HOST:PORT"));
  CHECK_THAT(RefusalOf(ReadKafka(ClusterWith({}), "")), HasText("name of a Kafka topic"));
  CHECK_THAT(RefusalOf(read.WithDisorder(seconds(-1))), HasText("disorder"));
  CHECK_THAT(RefusalOf(read.WithIdleTimeout(seconds(-1))), HasText("idle timeout"));
  CHECK_THAT(RefusalOf(read.StartingAtEnd().StoppingAtEnd()), HasText("start before it stops"));
}

TEST_CASE("a bad setting is named, and its value is not") {
  const auto [name, complaint] = GENERATE(table<std::string, std::string>(
      {{"sasl.pasword", "has no setting named sasl.pasword"},
       {"security.protocol", "does not accept the value of the setting security.protocol"},
       {"auto.offset.reset", "Joist makes the Kafka setting auto.offset.reset"}}));

  const std::string error = RefusalOf(ReadKafka(ClusterWith({{name, "sesame"}}), "topic"));

  CHECK_THAT(error, HasText("'ReadKafka'") && HasText(complaint) && !HasText("sesame"));
}

TEST_CASE("secrets are blotted out of what librdkafka says") {
  const KafkaSettings settings{{"sasl.password", "sesame"}, {"sasl.username", "ali"}};

  CHECK(HideSecrets("ali said sesame", settings) == "ali said ***");
}

TEST_CASE("a settings file adds to the settings in the program") {
  const test::ScratchDirectory directory;
  KafkaCluster cluster = ClusterWith({{"a", "program"}});
  cluster.settings_file = directory / "settings";
  CHECK_THROWS_WITH(LoadKafkaSettings(cluster), HasText("No such file"));

  std::ofstream(cluster.settings_file) << "# Comment\r\n\na=file\n b = x=y \r\n";
  CHECK(LoadKafkaSettings(cluster) == KafkaSettings{{"a", "program"}, {"b", "x=y"}});

  std::ofstream(cluster.settings_file) << "a=1\nsesame\n";
  CHECK_THROWS_WITH(LoadKafkaSettings(cluster), HasText("line 2") && !HasText("sesame"));
}

TEST_CASE("an outage is endured up to its limit, less the time in which the job was down") {
  const KafkaUnavailable failure("refused");
  const Timestamp resumed = Timestamp() + std::chrono::hours(5);
  const seconds limit(100);
  KafkaOutage outage;

  outage.Endure(failure, Timestamp(), limit);
  outage.Endure(failure, resumed, limit);
  outage.Endure(failure, resumed + seconds(39), limit);

  CHECK_THROWS_WITH(outage.Endure(failure, resumed + seconds(40), limit),
                    "gave up after 100 s: refused");
}

TEST_CASE("an outage stays with the rest of a partition until a record arrives") {
  KafkaRangeTracker tracker(KafkaRange{{10, KafkaRange::kNoEnd}});
  CHECK_FALSE(tracker.TrySplit(0));
  tracker.TryClaim(KafkaOutage{seconds(5), Timestamp()});

  KafkaRangeTracker next(tracker.TrySplit(0).value());

  CHECK(next.restriction().outage.lasted.count() == 5000);
  REQUIRE(next.TryClaim(10));
  CHECK_FALSE(next.TrySplit(0).value().outage.has_begun());
}

TEST_CASE("a partition without end is only checkpointed, and what it keeps can be shared") {
  KafkaRangeTracker tracker(KafkaRange{{10, KafkaRange::kNoEnd}});
  REQUIRE(tracker.TryClaim(19));

  CHECK_FALSE(tracker.TrySplit(0.5));
  CHECK(tracker.TrySplit(0).value().offsets == OffsetRange{20, KafkaRange::kNoEnd});
  KafkaRangeTracker retry(tracker.restriction());
  REQUIRE(retry.TryClaim(10));
  CHECK(retry.TrySplit(0.5).value().offsets == OffsetRange{15, 20});
}

}  // namespace
}  // namespace joist::internal
