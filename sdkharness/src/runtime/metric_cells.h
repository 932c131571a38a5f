// The user's metrics of one transform in one bundle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/metric_payloads.h"
#include "joist/model/metrics.h"

namespace joist::internal {

// Used only on the bundle's thread, so these metrics are reported when the bundle ends.
class MetricCells {
 public:
  // A counter uses the sum alone, and a gauge keeps its value there. A count of 0 means unused.
  DistributionData& operator[](size_t id) {
    if (id >= cells_.size()) cells_.resize(id + 1);
    return cells_[id];
  }

  void Clear() { cells_.clear(); }
  void Report(const std::string& transform_id, MetricSet& metrics) const;

 private:
  std::vector<DistributionData> cells_;
};

}  // namespace joist::internal
