// The numeric metrics that a job's own code has reported, decoded for display.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "joist/model/metrics.h"

namespace joist::internal {

struct UserMetric {
  std::string transform;
  std::string name_space;
  std::string name;
  std::string type;  // "counter", "gauge" or "distribution".

  // A "value" or, for a distribution, a "count", "sum", "min" and "max".
  std::vector<std::pair<std::string, int64_t>> values;
};

// Leaves out those of other types, and those that are malformed.
std::vector<UserMetric> ListUserMetrics(const MetricSet& metrics);

// Empty if the metric has no such label.
std::string LabelOf(const MetricKey& key, const std::string& label);

}  // namespace joist::internal
