#include "pipeline_result.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "joist/model/metric_payloads.h"
#include "joist/model/printable.h"
#include "joist/model/urns.h"

namespace joist {

int64_t MetricResults::CounterTotal(std::string_view name_space, std::string_view name) const {
  int64_t total = 0;
  for (const MetricResult<int64_t>& counter : counters) {
    if (counter.name_space == name_space && counter.name == name) total += counter.value;
  }
  return total;
}

int PipelineResult::Report() const {
  if (state == State::kDetached) std::printf("%s\n", job_id.c_str());
  if (ok()) return EXIT_SUCCESS;
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name,
               internal::Printable(error).c_str());
  return EXIT_FAILURE;
}

namespace internal {
namespace {

template <typename Value>
MetricResult<Value> Labelled(const MetricKey& key, Value value) {
  const auto label = [&](const char* name) {
    const auto found = key.labels.find(name);
    return found == key.labels.end() ? std::string() : found->second;
  };
  return {label("PTRANSFORM"), label("NAMESPACE"), label("NAME"), value};
}

}  // namespace

MetricResults UserMetricsOf(const MetricSet& metrics) {
  MetricResults results;
  for (const auto& [key, payload] : metrics.payloads()) {
    if (key.urn == urn::kUserCounter) {
      if (const auto sum = DecodeSum(payload)) results.counters.push_back(Labelled(key, *sum));
    } else if (key.urn == urn::kUserDistribution) {
      if (const auto data = DecodeDistribution(payload)) {
        const DistributionValue value{data->count, data->sum, data->min, data->max};
        results.distributions.push_back(Labelled(key, value));
      }
    } else if (key.urn == urn::kUserGauge) {
      if (const auto data = DecodeGauge(payload))
        results.gauges.push_back(Labelled(key, data->value));
    }
  }
  return results;
}

}  // namespace internal
}  // namespace joist
