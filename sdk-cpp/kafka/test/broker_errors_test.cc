// What a cluster answers while it changes. One real broker cannot be made to, so these tests use
// librdkafka's mock cluster, which listens on loopback.

#include <chrono>
#include <string>
#include <vector>

// The mock's header needs the main one first.
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "catch.h"
#include "client.h"
#include "joist/harness/watermark.h"
#include "joist/io/kafka.h"
#include "joist/pipeline.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/pardo.h"
#include "outage.h"
#include "producer.h"
#include "shard_writer.h"

namespace joist::internal {
namespace {

using test::HasText;

constexpr const char* kTopic = "topic";

// Kafka's numbers for its requests.
constexpr int16_t kProduce = 0;
constexpr int16_t kFetch = 1;
constexpr int16_t kListOffsets = 2;
constexpr int16_t kOffsetFetch = 9;
constexpr int16_t kFindCoordinator = 10;
constexpr int16_t kInitProducerId = 22;
constexpr int16_t kAddPartitionsToTxn = 24;
constexpr int16_t kAddOffsetsToTxn = 25;
constexpr int16_t kEndTxn = 26;
constexpr int16_t kTxnOffsetCommit = 28;

// Two brokers. The first leads the topic's one partition, which holds the message "only".
class MockCluster {
 public:
  MockCluster() {
    constexpr int kTimeoutMs = 60'000;
    REQUIRE(rd_kafka_mock_topic_create(mock_.get(), kTopic, 1, 2) == RD_KAFKA_RESP_ERR_NO_ERROR);
    MoveLeaderTo(1);
    KafkaClient producer(cluster(), kTopic, {.type = RD_KAFKA_PRODUCER});
    producer.CountPartitions();
    std::string only = "only";
    REQUIRE(rd_kafka_produce(producer.topic(), 0, 0, only.data(), 4, nullptr, 0, nullptr) == 0);
    REQUIRE(rd_kafka_flush(producer.handle(), kTimeoutMs) == RD_KAFKA_RESP_ERR_NO_ERROR);
  }

  KafkaCluster cluster() const { return {rd_kafka_mock_cluster_bootstraps(mock_.get())}; }

  void MoveLeaderTo(int broker) const {
    REQUIRE(rd_kafka_mock_partition_set_leader(mock_.get(), kTopic, 0, broker) ==
            RD_KAFKA_RESP_ERR_NO_ERROR);
  }

  void FailNext(size_t count, int16_t request, rd_kafka_resp_err_t code) const {
    const std::vector codes(count, code);
    rd_kafka_mock_push_request_errors_array(mock_.get(), request, count, codes.data());
  }

  // Writes a second message as a shard does, and returns how many the partition then holds.
  int64_t WriteAnother() const {
    KafkaShardWriter({cluster(), kTopic}, "shard").Write({0, WallTime(), {{.value = "another"}}});
    return KafkaClient(cluster(), kTopic, KafkaClient::Observer()).OffsetAt(0, Timestamp::Max());
  }

 private:
  const KafkaPtr<rd_kafka_t, rd_kafka_destroy> owner_{
      rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0)};
  const KafkaPtr<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> mock_{
      rd_kafka_mock_cluster_new(owner_.get(), 2)};
};

PipelineResult ReadTheOnlyMessage(const KafkaCluster& cluster) {
  const Pipeline pipeline;
  pipeline | ReadKafka(cluster, kTopic).StoppingAtEnd() |
      Map([](const KafkaRecord& record) { return record.message.value.value_or(""); }) |
      AssertThat(HasElements(std::vector<std::string>{"only"}));
  return pipeline.Run();
}

TEST_CASE_METHOD(MockCluster, "a question follows a leader that has moved") {
  KafkaClient observer(cluster(), kTopic, KafkaClient::Observer());
  REQUIRE(observer.OffsetAt(0, Timestamp::Max()) == 1);

  MoveLeaderTo(2);

  CHECK(observer.OffsetAt(0, Timestamp::Max()) == 1);
}

TEST_CASE_METHOD(MockCluster, "a broker that has not heard of a partition is only unavailable") {
  KafkaClient observer(cluster(), kTopic, KafkaClient::Observer());
  FailNext(2, kListOffsets, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);

  CHECK_THROWS_AS(observer.OffsetAt(0, Timestamp::Max()), KafkaUnavailable);
  CHECK(observer.OffsetAt(0, Timestamp::Max()) == 1);
}

TEST_CASE_METHOD(MockCluster, "fetches that fail for a while use up no attempts") {
  FailNext(4, kFetch, RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT);

  const PipelineResult result = ReadTheOnlyMessage(cluster());

  CAPTURE(result.error);
  CHECK(result.ok());
}

TEST_CASE_METHOD(MockCluster, "fetches that go on failing end the job at the outage limit") {
  FailNext(1'000, kFetch, RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT);
  KafkaCluster impatient = cluster();
  impatient.outage_limit = std::chrono::milliseconds(1);

  CHECK_THAT(ReadTheOnlyMessage(impatient).error, HasText("gave up") && HasText("timed out"));
}

TEST_CASE_METHOD(MockCluster, "a write waits for a coordinator that is starting or has moved") {
  const int16_t request = GENERATE(kOffsetFetch, kInitProducerId, kAddPartitionsToTxn,
                                   kAddOffsetsToTxn, kTxnOffsetCommit, kEndTxn);
  const rd_kafka_resp_err_t code =
      GENERATE(RD_KAFKA_RESP_ERR_NOT_COORDINATOR, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
               RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS);
  CAPTURE(request, code);
  FailNext(1, request, code);

  CHECK(WriteAnother() == 2);
}

TEST_CASE_METHOD(MockCluster, "a write waits until there is a coordinator") {
  FailNext(2, kFindCoordinator, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE);

  CHECK(WriteAnother() == 2);
}

TEST_CASE_METHOD(MockCluster, "a writer that may not read its marker says so") {
  const KafkaProducer producer(cluster(), kTopic, "shard");
  FailNext(1'000, GENERATE(kFindCoordinator, kOffsetFetch),
           RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED);

  CHECK_THROWS_WITH(producer.ReadMarker(), HasText("Group authorization failed"));
}

TEST_CASE_METHOD(MockCluster, "a write that a former leader refuses is sent again") {
  FailNext(1, kProduce, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION);

  CHECK(WriteAnother() == 2);
}

}  // namespace
}  // namespace joist::internal
