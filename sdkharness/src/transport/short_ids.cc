#include "transport/short_ids.h"

namespace joist::internal {

fn_pb::MonitoringInfosMetadataResponse ShortIds::Explain(
    const fn_pb::MonitoringInfosMetadataRequest& request) const {
  fn_pb::MonitoringInfosMetadataResponse response;
  const std::lock_guard lock(mutex_);
  for (const std::string& id : request.monitoring_info_id()) {
    const auto found = keys_.find(id);
    if (found == keys_.end()) continue;
    (*response.mutable_monitoring_info())[id] = MetricToProto(*found->second, "");
  }
  return response;
}

const std::string& ShortIds::IdOf(const MetricKey& key) {
  const auto [entry, is_new] = ids_.try_emplace(key, std::to_string(ids_.size()));
  if (is_new) keys_.emplace(entry->second, &entry->first);
  return entry->second;
}

}  // namespace joist::internal
