#pragma once

#include <string>

#include "joist/internal/graph.h"
#include "joist/io/kafka.h"

namespace joist::internal {

// Refuses the current transform if the cluster or the topic makes no sense, and if `validates` has
// the topic looked up before the pipeline runs. Returns the cluster as workers are to see it.
KafkaCluster CheckedCluster(Graph& graph, KafkaCluster cluster, const std::string& topic,
                            bool validates);

}  // namespace joist::internal
