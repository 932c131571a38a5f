#include "validation.h"

#include <filesystem>

#include "client.h"

namespace joist::internal {

KafkaCluster CheckedCluster(Graph& graph, KafkaCluster cluster, const std::string& topic,
                            bool validates) {
  if (cluster.brokers.empty()) graph.Refuse("it needs the HOST:PORT of a Kafka broker");
  if (topic.empty()) graph.Refuse("it needs the name of a Kafka topic");
  if (cluster.outage_limit < Duration(0)) graph.Refuse("the outage limit cannot be negative");
  if (!cluster.settings_file.empty()) {
    cluster.settings_file = std::filesystem::absolute(cluster.settings_file);
  }
  if (validates) {
    graph.AddCheck([cluster, topic] {
      KafkaClient(cluster, topic, KafkaClient::Observer()).CountPartitions();
    });
  }
  return cluster;
}

}  // namespace joist::internal
