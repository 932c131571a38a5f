// The payloads of the common types of metric. Decoding a malformed one gives nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/time.h"

namespace joist::internal {

// urn::kSumInt64.
std::string EncodeSum(int64_t sum);
std::optional<int64_t> DecodeSum(std::string_view payload);

// urn::kDistributionInt64. `min` and `max` mean nothing while `count` is zero.
struct DistributionData {
  friend bool operator==(const DistributionData&, const DistributionData&) = default;

  int64_t count = 0;
  int64_t sum = 0;
  int64_t min = 0;
  int64_t max = 0;
};

std::string EncodeDistribution(const DistributionData& distribution);
std::optional<DistributionData> DecodeDistribution(std::string_view payload);

// Beam's TypeScript SDK writes the four numbers as an iterable, and reads no other form. So this
// goes before them, and stays when they are merged.
inline constexpr std::string_view kListOfFour{"\0\0\0\4", 4};

inline bool IsListedDistribution(std::string_view payload) {
  return payload.size() > kListOfFour.size() && payload.starts_with(kListOfFour);
}

// urn::kLatestInt64.
struct GaugeData {
  friend bool operator==(const GaugeData&, const GaugeData&) = default;

  Timestamp time;
  int64_t value = 0;
};

std::string EncodeGauge(const GaugeData& gauge);
std::optional<GaugeData> DecodeGauge(std::string_view payload);

// urn::kProgress: an amount of work for each element in process.
std::string EncodeProgress(const std::vector<double>& amounts);

}  // namespace joist::internal
