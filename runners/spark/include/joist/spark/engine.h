// Runs plans on Apache Spark 4, through a driver that it starts on this machine.
#pragma once

#include <memory>

#include "joist/cluster/cluster_engine.h"

namespace joist::internal {

std::unique_ptr<ClusterEngine> MakeSparkEngine();

}  // namespace joist::internal
