// These need a broker, so they are hidden here. test_shard_writer.py runs each on a new topic, and
// then checks that it holds the messages "0", "1" and so on, once each and in order.

#include "shard_writer.h"

#include <chrono>
#include <cstdlib>

#include "catch.h"
#include "joist/harness/watermark.h"

namespace joist::internal {
namespace {

using test::HasText;

std::string FromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  REQUIRE(value != nullptr);
  return value;
}

KafkaRun RunOf(int64_t first, int64_t end, Duration age = Duration(0)) {
  KafkaRun run{first, WallTime() - age};
  for (int64_t n = first; n < end; ++n) run.messages.push_back({.value = std::to_string(n)});
  return run;
}

struct OneShard {
  KafkaShardWriter NewWriter() const { return {sink, id}; }

  const KafkaSink sink{{FromEnvironment("KAFKA_BROKERS")}, FromEnvironment("KAFKA_TOPIC")};
  const std::string id = "shard-of-" + sink.topic;
};

TEST_CASE_METHOD(OneShard, "a new writer skips what is committed however the runs are cut", "[.]") {
  NewWriter().Write(RunOf(0, 20));

  NewWriter().Write(RunOf(0, 5));
  NewWriter().Write(RunOf(5, 30));

  CHECK(KafkaProducer(sink.cluster, sink.topic, id).ReadMarker() == 30);
}

TEST_CASE_METHOD(OneShard, "writers that fence each other write each message once", "[.]") {
  KafkaShardWriter zombie = NewWriter();
  KafkaShardWriter successor = NewWriter();
  zombie.Write(RunOf(0, 10));

  successor.Write(RunOf(10, 20));
  zombie.Write(RunOf(10, 30));
  successor.Write(RunOf(20, 40));

  CHECK(KafkaProducer(sink.cluster, sink.topic, id).ReadMarker() == 40);
}

TEST_CASE_METHOD(OneShard, "a transaction that a dead writer left open is aborted", "[.]") {
  constexpr int kTimeoutMs = 60'000;
  KafkaClient dead(sink.cluster, sink.topic, {RD_KAFKA_PRODUCER, {{"transactional.id", id}}});
  dead.CountPartitions();
  REQUIRE(rd_kafka_init_transactions(dead.handle(), kTimeoutMs) == nullptr);
  REQUIRE(rd_kafka_begin_transaction(dead.handle()) == nullptr);
  std::string first = "0";
  REQUIRE(rd_kafka_produce(dead.topic(), 0, 0, first.data(), 1, nullptr, 0, nullptr) == 0);
  REQUIRE(rd_kafka_flush(dead.handle(), kTimeoutMs) == RD_KAFKA_RESP_ERR_NO_ERROR);

  NewWriter().Write(RunOf(0, 10));
}

// To a writer, an id that has no marker yet is like one whose marker has expired.
TEST_CASE_METHOD(OneShard, "without a marker a recent run is written and an old one is refused",
                 "[.]") {
  KafkaShardWriter(sink, id + "-earlier").Write(RunOf(0, 5));

  CHECK_THROWS_WITH(NewWriter().Write(RunOf(5, 10, std::chrono::days(7))),
                    HasText("cannot tell whether 5 messages were written"));
  NewWriter().Write(RunOf(5, 10, std::chrono::days(6)));
}

TEST_CASE_METHOD(OneShard, "a marker that has gone back is refused", "[.]") {
  NewWriter().Write(RunOf(0, 10));

  CHECK_THROWS_WITH(NewWriter().Write(RunOf(15, 20)),
                    HasText("15 messages were committed") && HasText("counts only 10"));
}

}  // namespace
}  // namespace joist::internal
