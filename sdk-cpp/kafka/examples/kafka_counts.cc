// Counts the messages of a Kafka topic by key, in windows of their timestamps, and writes each
// count to another topic. With a state directory it is exact through any crash.
//
// An output message has the same key, and the value window_start_ms,count.

#include <optional>
#include <string>
#include <utility>

#include <joist/io/kafka.h>
#include <joist/pipeline.h>
#include <joist/state.h>
#include <joist/transforms/pardo.h>
#include <joist/transforms/window_into.h>

using KeyAndValue = std::pair<std::string, std::string>;

struct CountInWindow {
  void Process(const std::pair<std::string, int64_t>& input, const joist::ElementInfo& info,
               joist::Emitter<KeyAndValue>& /*emit*/) {
    const std::optional<int64_t> so_far = count.Read();
    if (!so_far) report.Set(info.window.end - joist::Duration(1));
    count.Write(so_far.value_or(0) + input.second);
  }

  void OnTimer(const std::string& key, const joist::ElementInfo& info,
               joist::Emitter<KeyAndValue>& emit) const {
    const std::string start = std::to_string(info.window.start.millis());
    emit({key, start + "," + std::to_string(count.Read().value())});
  }

  joist::ValueState<int64_t> count{"count"};
  joist::EventTimer report{"report"};
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  joist::KafkaCluster cluster;
  std::string input;
  std::string output;
  int64_t window_ms = 60'000;
  int64_t disorder_ms = 5'000;
  int64_t idle_ms = 30'000;
  int shards = 1;
  joist::OptionParser parser("Counts the messages of a Kafka topic by key and window.");
  parser.Required("brokers", cluster.brokers, "HOST:PORT of one or more brokers");
  parser.Required("input", input, "The topic to read");
  parser.Required("output", output, "The topic to write");
  parser.Optional("settings_file", cluster.settings_file, "librdkafka settings, as NAME=VALUE");
  parser.Optional("window_ms", window_ms, "The size of a window");
  parser.Optional("disorder_ms", disorder_ms, "How far a message may be behind an earlier one");
  parser.Optional("idle_ms", idle_ms, "When a silent partition stops holding windows open");
  parser.Optional("shards", shards, "How many transactions to write at a time");
  joist::Pipeline pipeline(parser.Parse(argc, argv));

  const auto read = joist::ReadKafka(cluster, input)
                        .WithDisorder(joist::Duration(disorder_ms))
                        .WithIdleTimeout(joist::Duration(idle_ms));
  const auto one_for_key = [](const joist::KafkaRecord& record) {
    return std::pair(record.message.key.value_or(""), int64_t{1});
  };
  pipeline | read | joist::Map(one_for_key) |
      joist::WindowInto(joist::FixedWindows{joist::Duration(window_ms)}) |
      joist::Named("Count", joist::ParDo(CountInWindow())) |
      joist::WriteKafka(cluster, output).WithShards(shards);
  return pipeline.Run().Report();
}
