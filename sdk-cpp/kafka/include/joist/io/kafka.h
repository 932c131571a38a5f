// Apache Kafka as a source and as a sink. Link joist::kafka.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist {

// How to reach a cluster.
struct KafkaCluster {
  std::string brokers;  // HOST:PORT, or several with commas between them.

  // librdkafka's settings, such as security.protocol. They travel and are stored with the job.
  std::map<std::string, std::string> settings;

  // More of them, as lines of NAME=VALUE, which each worker reads for itself. Put secrets here.
  std::string settings_file;

  // How long a running job waits for brokers that do not answer, before it fails.
  Duration outage_limit = std::chrono::minutes(10);
};

struct KafkaHeader {
  friend bool operator==(const KafkaHeader&, const KafkaHeader&) = default;

  std::string name;
  std::optional<std::string> value;
};

// What is written to a topic. Its strings may hold any bytes.
struct KafkaMessage {
  friend bool operator==(const KafkaMessage&, const KafkaMessage&) = default;

  std::optional<std::string> key;
  std::optional<std::string> value;  // A tombstone has none.
  std::vector<KafkaHeader> headers;
  std::optional<Timestamp> timestamp;  // By default, the time at which it is sent.
};

// A message, and where in its topic it was read.
struct KafkaRecord {
  friend bool operator==(const KafkaRecord&, const KafkaRecord&) = default;

  int32_t partition = 0;
  int64_t offset = 0;
  KafkaMessage message;
};

namespace internal {

struct KafkaSource {
  KafkaCluster cluster;
  std::string topic;
  Timestamp start = Timestamp::Min();  // Min() is a partition's beginning, and Max() is its end.
  std::optional<Timestamp> stop;
  Duration disorder = std::chrono::seconds(5);
  std::optional<Duration> idle_timeout = std::chrono::seconds(30);
  bool skips_lost_records = false;
};

struct KafkaSink {
  KafkaCluster cluster;
  std::string topic;
  int shards = 1;
  std::string id_prefix = "joist";
  Duration offsets_retention = std::chrono::days(7);
};

}  // namespace internal

// The committed records of a topic, from its beginning and without end, each once and with its
// message's timestamp. Partitions that are added later are read too. The offsets are part of the
// job's own commits, so there is no consumer group.
class ReadKafka : public internal::BuiltIn {
 public:
  ReadKafka(KafkaCluster cluster, std::string topic)
      : BuiltIn("ReadKafka"), source_{std::move(cluster), std::move(topic)} {}

  // Starts each partition at its first record with at least this timestamp.
  ReadKafka StartingAt(Timestamp time) const;

  // Reads only what is written after the job has started.
  ReadKafka StartingAtEnd() const { return StartingAt(Timestamp::Max()); }

  // Makes it bounded: reads only what was written before the job started.
  ReadKafka StoppingAtEnd() const { return StoppingAt(Timestamp::Max()); }

  // Likewise, but stops each partition before its first record with at least this timestamp.
  ReadKafka StoppingAt(Timestamp time) const;

  // A record that is more than this behind an earlier one of its partition may be late. By
  // default 5 s.
  ReadKafka WithDisorder(Duration disorder) const;

  // Once a partition has been read to its end and has had nothing new for this long, its watermark
  // follows the clock. By default 30 s. With std::nullopt it holds the watermark back.
  ReadKafka WithIdleTimeout(std::optional<Duration> timeout) const;

  // Goes on, with a warning, when records have been deleted before they were read. By default that
  // fails the job.
  ReadKafka SkippingLostRecords() const;

  // Does not look for the topic before submitting, for brokers that only the workers can reach.
  ReadKafka WithoutValidation() const;

  PCollection<KafkaRecord> Expand(const PBegin& begin) const;

 private:
  internal::KafkaSource source_;
  bool validates_ = true;
};

// Writes each element to a topic that exists, in transactions. A consumer with
// isolation.level=read_committed sees each exactly once, through retries, crashes and updates.
class WriteKafka : public internal::BuiltIn {
 public:
  WriteKafka(KafkaCluster cluster, std::string topic)
      : BuiltIn("WriteKafka"), sink_{std::move(cluster), std::move(topic)} {}

  // Writes up to this many transactions at a time. By default one.
  WriteKafka WithShards(int shards) const;

  // How its transactional ids and group ids begin, for access rules. By default "joist".
  WriteKafka WithIdPrefix(std::string prefix) const;

  // The brokers' offsets.retention.minutes, if it is not 7 days. A job that is down for longer
  // can no longer learn whether its last transaction was committed, and fails.
  WriteKafka WithOffsetsRetention(Duration retention) const;

  // Does not look for the topic before submitting, for brokers that only the workers can reach.
  WriteKafka WithoutValidation() const;

  void Expand(const PCollection<KafkaMessage>& messages) const;
  void Expand(const PTable<std::string, std::string>& keys_and_values) const;
  void Expand(const PCollection<std::string>& values) const;

 private:
  internal::KafkaSink sink_;
  bool validates_ = true;
};

}  // namespace joist
