#pragma once

#include "joist/model/metrics.h"
#include "joist/pipeline.h"

namespace joist::internal {

MetricResults UserMetricsOf(const MetricSet& metrics);

}  // namespace joist::internal
