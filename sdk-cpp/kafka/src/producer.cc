#include "producer.h"

#include <utility>

#include "outage.h"

namespace joist::internal {
namespace {

constexpr int kStepTimeoutMs = 30'000;
constexpr int kAbortTimeoutMs = 3'000;
constexpr int kMarkerPartition = 0;
constexpr const char* kAction = "write to";

using ErrorPtr = KafkaPtr<rd_kafka_error_t, rd_kafka_error_destroy>;
using HeadersPtr = KafkaPtr<rd_kafka_headers_t, rd_kafka_headers_destroy>;

KafkaClient::Role ProducerRole(const std::string& id) {
  // The partitioner is that of Kafka's Java client.
  return {.type = RD_KAFKA_PRODUCER,
          .defaults = {{"partitioner", "murmur2_random"}, {"retry.backoff.ms", "10"}},
          .fixed = {{"transactional.id", id}}};
}

// It never joins the group. Reading what is committed, it waits for a marker that is being settled.
KafkaClient::Role MarkerReaderRole(const std::string& id) {
  return {.fixed = {{"enable.auto.commit", "false"},
                    {"group.id", id},
                    {"isolation.level", "read_committed"}}};
}

const char* DataOf(const std::optional<std::string>& bytes) {
  return bytes ? bytes->data() : nullptr;
}

size_t SizeOf(const std::optional<std::string>& bytes) { return bytes ? bytes->size() : 0; }

HeadersPtr HeadersOf(const KafkaMessage& message) {
  if (message.headers.empty()) return nullptr;
  HeadersPtr headers(rd_kafka_headers_new(message.headers.size()));
  for (const auto& [name, value] : message.headers) {
    rd_kafka_header_add(headers.get(), name.data(), name.size(), DataOf(value), SizeOf(value));
  }
  return headers;
}

rd_kafka_resp_err_t Enqueue(const KafkaClient& client, const KafkaMessage& message) {
  HeadersPtr headers = HeadersOf(message);
  const int64_t millis = message.timestamp ? message.timestamp->millis() : 0;  // 0 means now.
  // librdkafka copies the value, so it does not write to it.
  char* const value = const_cast<char*>(DataOf(message.value));
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      client.handle(), RD_KAFKA_V_RKT(client.topic()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_KEY(DataOf(message.key), SizeOf(message.key)),
      RD_KAFKA_V_VALUE(value, SizeOf(message.value)), RD_KAFKA_V_HEADERS(headers.get()),
      RD_KAFKA_V_TIMESTAMP(millis), RD_KAFKA_V_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) std::ignore = headers.release();  // It owns them now.
  return code;
}

}  // namespace

KafkaProducer::KafkaProducer(const KafkaCluster& cluster, const std::string& topic, std::string id)
    : cluster_(cluster), id_(std::move(id)), client_(cluster, topic, ProducerRole(id_)) {
  // Says at once what is wrong, and leaves a connection that the next step would wait 0.5 s for.
  client_.CountPartitions();
  Check(rd_kafka_init_transactions(client_.handle(), kStepTimeoutMs));
}

// A consumer must ask. Any other client crashes in librdkafka if the group's coordinator is
// starting or has moved.
std::optional<int64_t> KafkaProducer::ReadMarker() const {
  KafkaClient consumer(cluster_, client_.topic_name(), MarkerReaderRole(id_));
  return consumer.CommittedOffset(kMarkerPartition);
}

void KafkaProducer::Commit(std::span<const KafkaMessage> messages, int64_t marker) {
  Check(rd_kafka_begin_transaction(client_.handle()));
  try {
    for (const KafkaMessage& message : messages) Send(message);
    Flush();
    SendMarker(marker);
    Check(rd_kafka_commit_transaction(client_.handle(), kStepTimeoutMs));
  } catch (const KafkaUnavailable&) {
    throw;  // The next producer settles the transaction.
  } catch (...) {
    // There may be no next one, and an open transaction holds up the topic's consumers.
    const ErrorPtr ignored(rd_kafka_abort_transaction(client_.handle(), kAbortTimeoutMs));
    throw;
  }
}

void KafkaProducer::Send(const KafkaMessage& message) {
  rd_kafka_resp_err_t code = Enqueue(client_, message);
  if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    Flush();
    code = Enqueue(client_, message);
  }
  if (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL) {
    Flush();  // An earlier message has failed, and that is the cause to report.
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.Fail(kAction, code);
}

void KafkaProducer::SendMarker(int64_t marker) {
  const KafkaPtr<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>
      group(rd_kafka_consumer_group_metadata_new(id_.c_str()));
  Check(rd_kafka_send_offsets_to_transaction(client_.handle(),
                                             client_.ListOf(kMarkerPartition, marker).get(),
                                             group.get(), kStepTimeoutMs));
}

void KafkaProducer::Flush() {
  const rd_kafka_resp_err_t code = rd_kafka_flush(client_.handle(), kStepTimeoutMs);
  if (const auto refusal = client_.delivery_error()) client_.Fail(kAction, refusal);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.Fail(kAction, code);
}

void KafkaProducer::Check(rd_kafka_error_t* result) {
  const ErrorPtr error(result);
  if (error) client_.Fail(kAction, rd_kafka_error_code(result), rd_kafka_error_string(result));
}

}  // namespace joist::internal
