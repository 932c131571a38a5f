// Metrics by short id, the only form that some runners read. Prism is one.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "beam/fn_api.pb.h"
#include "joist/model/metrics.h"
#include "joist/model/proto_conversion.h"

namespace joist::internal {

// The ids of one control stream. Thread-safe.
class ShortIds {
 public:
  // Puts the metrics into a bundle's or a progress response, both in full and by id.
  template <typename Response>
  void Report(const MetricSet& metrics, Response& response) {
    MetricsToProto(metrics, *response.mutable_monitoring_infos());
    const std::lock_guard lock(mutex_);
    for (const auto& [key, payload] : metrics.payloads()) {
      (*response.mutable_monitoring_data())[IdOf(key)] = payload;
    }
  }

  // Leaves out ids that were never reported.
  fn_pb::MonitoringInfosMetadataResponse Explain(
      const fn_pb::MonitoringInfosMetadataRequest& request) const;

 private:
  // Requires mutex_.
  const std::string& IdOf(const MetricKey& key);

  mutable std::mutex mutex_;
  std::map<MetricKey, std::string> ids_;          // Guarded by mutex_.
  std::map<std::string, const MetricKey*> keys_;  // Into ids_. Guarded by mutex_.
};

}  // namespace joist::internal
