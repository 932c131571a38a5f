#include "report/user_metrics.h"

#include "joist/model/metric_payloads.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

void Decode(const MetricKey& key, const std::string& payload, UserMetric& metric) {
  if (key.urn == urn::kUserCounter) {
    metric.type = "counter";
    if (const auto sum = DecodeSum(payload)) metric.values = {{"value", *sum}};
  } else if (key.urn == urn::kUserGauge) {
    metric.type = "gauge";
    if (const auto gauge = DecodeGauge(payload)) metric.values = {{"value", gauge->value}};
  } else if (key.urn == urn::kUserDistribution) {
    metric.type = "distribution";
    if (const auto data = DecodeDistribution(payload); data && data->count > 0) {
      metric.values = {
          {"count", data->count}, {"sum", data->sum}, {"min", data->min}, {"max", data->max}};
    }
  }
}

}  // namespace

std::vector<UserMetric> ListUserMetrics(const MetricSet& metrics) {
  std::vector<UserMetric> list;
  for (const auto& [key, payload] : metrics.payloads()) {
    UserMetric metric{.transform = LabelOf(key, "PTRANSFORM"),
                      .name_space = LabelOf(key, "NAMESPACE"),
                      .name = LabelOf(key, "NAME")};
    Decode(key, payload, metric);
    if (!metric.values.empty()) list.push_back(std::move(metric));
  }
  return list;
}

std::string LabelOf(const MetricKey& key, const std::string& label) {
  const auto value = key.labels.find(label);
  return value == key.labels.end() ? "" : value->second;
}

}  // namespace joist::internal
