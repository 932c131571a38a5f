// Runs jobs on Apache Flink.
#pragma once

#include <memory>

#include "joist/cluster/cluster_engine.h"

namespace joist::internal {

// It needs only the REST API of a session cluster, and no JVM unless it has to start one.
std::unique_ptr<ClusterEngine> MakeFlinkEngine();

}  // namespace joist::internal
