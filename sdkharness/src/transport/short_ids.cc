#include "transport/short_ids.h"

#include <atomic>
#include <cstdint>
#include <random>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

// Prism keeps one table of ids for all of a job's workers, and those of other SDKs count from 1.
std::string NewId() {
  static const uint32_t kProcessTag = std::random_device()();
  static std::atomic<uint64_t> count = 0;
  return Format("{:x}-{}", kProcessTag, count++);
}

}  // namespace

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
  const auto [entry, is_new] = ids_.try_emplace(key);
  if (is_new) {
    entry->second = NewId();
    keys_.emplace(entry->second, &entry->first);
  }
  return entry->second;
}

}  // namespace joist::internal
