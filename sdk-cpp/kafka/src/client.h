// One librdkafka client, for one topic.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <librdkafka/rdkafka.h>

#include "joist/io/kafka.h"
#include "settings.h"

namespace joist::internal {

template <auto kDestroy>
struct DestroyWith {
  void operator()(auto* object) const { kDestroy(object); }
};

// Owns one of librdkafka's objects.
template <typename T, auto kDestroy>
using KafkaPtr = std::unique_ptr<T, DestroyWith<kDestroy>>;

using KafkaPolled = KafkaPtr<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaQueue = KafkaPtr<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaOffsetList =
    KafkaPtr<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// Its methods throw KafkaUnavailable for what may pass, and other exceptions for what will not.
// Not thread-safe.
class KafkaClient {
 public:
  struct Role {
    rd_kafka_type_t type = RD_KAFKA_CONSUMER;
    KafkaSettings defaults;  // The user's settings go over these,
    KafkaSettings fixed;     // and these over the user's.
  };

  // For a client that only asks about partitions. To it, their ends include open transactions.
  static Role Observer();

  // Does not wait for a connection.
  KafkaClient(const KafkaCluster& cluster, std::string topic, const Role& role);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  rd_kafka_t* handle() const { return handle_.get(); }
  rd_kafka_topic_t* topic() const { return topic_.get(); }
  const std::string& topic_name() const { return topic_name_; }

  // Why the first message that could not be delivered was not.
  rd_kafka_resp_err_t delivery_error() const { return delivery_error_; }

  int CountPartitions();

  // The offset of the first record with at least this timestamp, or else the partition's end.
  // Timestamp::Min() gives its beginning.
  int64_t OffsetAt(int partition, Timestamp time);

  // What the client's consumer group has committed, if anything.
  std::optional<int64_t> CommittedOffset(int partition);

  // A list of just this position in the topic.
  KafkaOffsetList ListOf(int partition, int64_t offset) const;

  // Takes in the news of connections and deliveries, which otherwise pile up.
  void ServeEvents() { rd_kafka_poll(handle(), /*timeout_ms=*/0); }

  // Throws "cannot ACTION Kafka topic ...", with the cause. `detail` replaces the code's own text.
  [[noreturn]] void Fail(const std::string& action, rd_kafka_resp_err_t code,
                         const std::string& detail = "");

 private:
  using Configuration = KafkaPtr<rd_kafka_conf_t, rd_kafka_conf_destroy>;

  Configuration Configure(const Role& role);
  static void Close(rd_kafka_t* handle);
  static void OnError(rd_kafka_t* handle, int code, const char* reason, void* self);
  static void OnDelivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* self);

  void Ask(const std::string& action,
           const std::function<rd_kafka_resp_err_t(int timeout_ms)>& request);
  int64_t ListOffset(int partition, int64_t query);

  const std::string brokers_;
  const std::string topic_name_;
  const KafkaSettings user_settings_;
  std::string connection_error_;  // The latest since a broker last answered.
  rd_kafka_resp_err_t delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  KafkaPtr<rd_kafka_t, Close> handle_;
  KafkaPtr<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

}  // namespace joist::internal
