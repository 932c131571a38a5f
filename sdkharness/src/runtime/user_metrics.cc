#include "joist/harness/user_metrics.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "bundle/step.h"
#include "joist/harness/watermark.h"
#include "joist/model/urns.h"
#include "runtime/metric_cells.h"

namespace joist {
namespace internal {
namespace {

// Gives each distinct metric of the program a small number.
class MetricNames {
 public:
  static MetricNames& Get() {
    static MetricNames names;
    return names;
  }

  size_t IdOf(urn::Urn urn, urn::Urn type, std::string_view name_space, std::string_view name) {
    const MetricKey key{
        urn, type, {{"NAMESPACE", std::string(name_space)}, {"NAME", std::string(name)}}};
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = ids_.emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return entry->second;
  }

  MetricKey KeyOf(size_t id) {
    const std::lock_guard lock(mutex_);
    return keys_[id];
  }

 private:
  std::mutex mutex_;
  std::map<MetricKey, size_t> ids_;  // Guarded by mutex_.
  std::vector<MetricKey> keys_;      // Guarded by mutex_.
};

std::string Payload(const MetricKey& key, const DistributionData& cell) {
  if (key.type == urn::kSumInt64) return EncodeSum(cell.sum);
  if (key.type == urn::kDistributionInt64) return EncodeDistribution(cell);
  return EncodeGauge({WallTime(), cell.sum});
}

DistributionData* CurrentCell(size_t id) {
  Step* const step = Step::Current();
  return step == nullptr ? nullptr : &step->metric_cells()[id];
}

int64_t WrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

}  // namespace

void MetricCells::Report(const std::string& transform_id, MetricSet& metrics) const {
  for (size_t id = 0; id < cells_.size(); ++id) {
    if (cells_[id].count == 0) continue;
    MetricKey key = MetricNames::Get().KeyOf(id);
    key.labels["PTRANSFORM"] = transform_id;
    metrics.Add(key, Payload(key, cells_[id]));
  }
}

}  // namespace internal

namespace urn = internal::urn;

Counter::Counter(std::string_view name_space, std::string_view name)
    : id_(internal::MetricNames::Get().IdOf(urn::kUserCounter, urn::kSumInt64, name_space, name)) {}

void Counter::Add(int64_t amount) const {
  if (auto* cell = internal::CurrentCell(id_)) {
    *cell = {.count = 1, .sum = internal::WrappingSum(cell->sum, amount)};
  }
}

Distribution::Distribution(std::string_view name_space, std::string_view name)
    : id_(internal::MetricNames::Get().IdOf(urn::kUserDistribution, urn::kDistributionInt64,
                                            name_space, name)) {}

void Distribution::Add(int64_t value) const {
  if (auto* cell = internal::CurrentCell(id_)) {
    const bool is_first = cell->count++ == 0;
    cell->sum = internal::WrappingSum(cell->sum, value);
    cell->min = is_first ? value : std::min(cell->min, value);
    cell->max = is_first ? value : std::max(cell->max, value);
  }
}

Gauge::Gauge(std::string_view name_space, std::string_view name)
    : id_(internal::MetricNames::Get().IdOf(urn::kUserGauge, urn::kLatestInt64, name_space, name)) {
}

void Gauge::Set(int64_t value) const {
  if (auto* cell = internal::CurrentCell(id_)) *cell = {.count = 1, .sum = value};
}

}  // namespace joist
