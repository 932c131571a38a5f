// Copies the committed messages of one Kafka topic to another, each exactly once, with their keys,
// headers and timestamps.

#include <optional>
#include <string>

#include <joist/io/kafka.h>
#include <joist/pipeline.h>
#include <joist/transforms/pardo.h>

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  joist::KafkaCluster cluster;
  std::string input;
  std::string output;
  std::optional<int64_t> start_ms;
  std::optional<int64_t> stop_ms;
  bool start_at_end = false;
  bool stop_at_end = false;
  bool skip_lost = false;
  int shards = 1;
  std::string id_prefix = "joist";
  int64_t outage_limit_ms = cluster.outage_limit.count();
  joist::OptionParser parser("Copies one Kafka topic to another.");
  parser.Required("brokers", cluster.brokers, "HOST:PORT of one or more brokers");
  parser.Required("input", input, "The topic to read");
  parser.Required("output", output, "The topic to write");
  parser.Optional("settings_file", cluster.settings_file, "librdkafka settings, as NAME=VALUE");
  parser.Optional("start_ms", start_ms, "Start at this timestamp");
  parser.Optional("stop_ms", stop_ms, "Stop before this timestamp");
  parser.Optional("start_at_end", start_at_end, "Copy only what is written from now on");
  parser.Optional("stop_at_end", stop_at_end, "Copy only what has been written so far");
  parser.Optional("skip_lost", skip_lost, "Go on if messages are deleted before they are read");
  parser.Optional("shards", shards, "How many transactions to write at a time");
  parser.Optional("id_prefix", id_prefix, "How transactional ids and group ids begin");
  parser.Optional("outage_limit_ms", outage_limit_ms, "How long to wait for the brokers");
  joist::Pipeline pipeline(parser.Parse(argc, argv));
  cluster.outage_limit = joist::Duration(outage_limit_ms);

  joist::ReadKafka read(cluster, input);
  if (start_ms) read = read.StartingAt(joist::Timestamp::FromMillis(*start_ms));
  if (stop_ms) read = read.StoppingAt(joist::Timestamp::FromMillis(*stop_ms));
  if (start_at_end) read = read.StartingAtEnd();
  if (stop_at_end) read = read.StoppingAtEnd();
  if (skip_lost) read = read.SkippingLostRecords();

  pipeline | read | joist::Map([](const joist::KafkaRecord& record) { return record.message; }) |
      joist::WriteKafka(cluster, output).WithShards(shards).WithIdPrefix(id_prefix);
  return pipeline.Run().Report();
}
