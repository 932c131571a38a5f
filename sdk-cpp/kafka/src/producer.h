#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client.h"
#include "joist/io/kafka.h"

namespace joist::internal {

// Writes transactions that each also commit a number, the marker. Kafka keeps it as an offset of a
// consumer group that is named like the transactional id. After any exception it is of no more use.
class KafkaProducer {
 public:
  // Fences every earlier producer with this id, and waits until its last transaction has been
  // committed or aborted. So the marker changes only by this one, until it is fenced in turn.
  KafkaProducer(const KafkaCluster& cluster, const std::string& topic, std::string id);

  // None if there never was one, or if it has expired.
  std::optional<int64_t> ReadMarker() const;

  // All or nothing. If it throws, only the marker can tell which.
  void Commit(std::span<const KafkaMessage> messages, int64_t marker);

 private:
  void Send(const KafkaMessage& message);
  void SendMarker(int64_t marker);
  void Flush();
  void Check(rd_kafka_error_t* result);

  const KafkaCluster cluster_;
  const std::string id_;
  KafkaClient client_;
};

}  // namespace joist::internal
