#include "joist/model/metric_payloads.h"

#include <initializer_list>
#include <utility>

#include "joist/model/bytes.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

std::string EncodeVarints(std::initializer_list<int64_t> values) {
  ByteWriter out;
  for (const int64_t value : values) out.PutVarint(static_cast<uint64_t>(value));
  return out.Release();
}

int64_t GetInt64(ByteReader& in) { return static_cast<int64_t>(in.GetVarint()); }

template <typename T>
std::optional<T> IfWhollyRead(const ByteReader& in, T value) {
  if (!in.ok() || !in.done()) return std::nullopt;
  return value;
}

}  // namespace

std::string EncodeSum(int64_t sum) { return EncodeVarints({sum}); }

std::optional<int64_t> DecodeSum(std::string_view payload) {
  ByteReader in(payload);
  const int64_t sum = GetInt64(in);
  return IfWhollyRead(in, sum);
}

std::string EncodeDistribution(const DistributionData& distribution) {
  return EncodeVarints({distribution.count, distribution.sum, distribution.min, distribution.max});
}

std::optional<DistributionData> DecodeDistribution(std::string_view payload) {
  if (IsListedDistribution(payload)) payload.remove_prefix(kListOfFour.size());
  ByteReader in(payload);
  const DistributionData distribution{
      .count = GetInt64(in), .sum = GetInt64(in), .min = GetInt64(in), .max = GetInt64(in)};
  return IfWhollyRead(in, distribution);
}

std::string EncodeGauge(const GaugeData& gauge) {
  return EncodeVarints({gauge.time.millis(), gauge.value});
}

std::optional<GaugeData> DecodeGauge(std::string_view payload) {
  ByteReader in(payload);
  const GaugeData gauge{.time = Timestamp::FromMillis(GetInt64(in)), .value = GetInt64(in)};
  return IfWhollyRead(in, gauge);
}

std::string EncodeProgress(const std::vector<double>& amounts) {
  ByteWriter out;
  out.PutBigEndian(static_cast<uint32_t>(amounts.size()));
  for (const double amount : amounts) PutDouble(out, amount);
  return out.Release();
}

}  // namespace joist::internal
