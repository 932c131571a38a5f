#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "joist/io/kafka.h"
#include "producer.h"

namespace joist::internal {

// Consecutive messages of a shard, which numbers them from 0.
struct KafkaRun {
  int64_t end() const { return first + static_cast<int64_t>(messages.size()); }

  int64_t first = 0;
  Timestamp numbered_at;  // None of them was sent before this.
  std::vector<KafkaMessage> messages;
};

// Writes each of a shard's numbered messages once, however often and in whatever runs they come,
// and however many writers the shard has at a time. The marker counts the messages written.
class KafkaShardWriter {
 public:
  KafkaShardWriter(KafkaSink sink, std::string id) : sink_(std::move(sink)), id_(std::move(id)) {}

  // Requires that all messages before the run have been written, and that a number always stands
  // for the same message. Waits through an outage, up to its limit.
  void Write(const KafkaRun& run);

 private:
  void TryToWrite(const KafkaRun& run);
  int64_t CountWritten(const KafkaRun& run);

  const KafkaSink sink_;
  const std::string id_;
  std::optional<KafkaProducer> producer_;
  int64_t written_ = 0;  // The marker, unless the producer has been fenced.
};

}  // namespace joist::internal
