#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client.h"
#include "joist/io/kafka.h"

namespace joist::internal {

// Reads one partition ahead of its user, from bundle to bundle. It never passes over a record in
// silence. Not thread-safe.
class KafkaPartitionReader {
 public:
  // A time during which the partition had nothing more to read.
  struct Silence {
    Timestamp since;
    Timestamp until;
  };

  // For `consumer`, which all of a topic's readers share.
  static KafkaClient::Role Consumer();

  // The clients must outlive it.
  KafkaPartitionReader(const KafkaSource& source, int partition, KafkaClient& consumer,
                       KafkaClient& observer);
  KafkaPartitionReader(const KafkaPartitionReader&) = delete;
  KafkaPartitionReader& operator=(const KafkaPartitionReader&) = delete;
  ~KafkaPartitionReader() { StopFetching(); }

  // Comes before the other calls. It is cheap if `offset` is at or a little after position().
  void Seek(int64_t offset);

  // The first record from position() on, if it has arrived. Valid until the next call.
  const KafkaRecord* Peek();

  // Moves past the record that Peek() gave.
  void Pop();

  // Every record before it has been popped. It also moves over offsets that hold none, such as
  // those of transaction markers, aborted messages and compacted ones.
  int64_t position() const { return position_; }

  Timestamp last_arrival() const { return last_arrival_; }

  // Whether nothing has been heard from the broker for a second.
  bool IsQuestionDue() const;

  // Asks the broker whether there is really nothing more: Peek() also gives nothing if it is gone.
  // Throws KafkaUnavailable if there is no answer.
  std::optional<Silence> ConfirmSilence();

 private:
  void StartFetching();
  void StopFetching();
  void Take(const rd_kafka_message_t& message);
  void SkipLostOrFail();
  [[noreturn]] void Fail(rd_kafka_resp_err_t code, const std::string& detail);

  KafkaClient& consumer_;
  KafkaClient& observer_;
  const int partition_;
  const bool skips_lost_records_;
  // What stays in a deleted partition's own queue would keep the client from closing.
  const KafkaQueue queue_;

  int64_t position_ = 0;
  std::optional<int64_t> fetched_;  // Where librdkafka's queue goes on, while it is fetching.
  bool awaits_first_fetch_ = false;
  std::optional<KafkaRecord> next_;

  Timestamp last_arrival_;
  Timestamp last_question_;
  std::optional<Timestamp> silent_since_;
};

}  // namespace joist::internal
