#include "joist/model/stage_progress.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <absl/time/clock.h>

#include "joist/model/format.h"
#include "joist/model/metric_payloads.h"
#include "joist/model/printable.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

constexpr const char* kStageLabel = "STAGE";
constexpr const char* kHoldLabel = "HOLD";
constexpr const char* kWatermarkUrn = "joist:metric:stage:watermark:v1";

struct Figure {
  const char* urn;
  int64_t StageProgress::* field;
};

constexpr auto kCounters = std::to_array<Figure>({
    {"joist:metric:stage:bundles:v1", &StageProgress::bundles},
    {"joist:metric:stage:failed_attempts:v1", &StageProgress::failed_attempts},
    {"joist:metric:stage:splits:v1", &StageProgress::splits},
    {"joist:metric:stage:input_elements:v1", &StageProgress::input_elements},
    {"joist:metric:stage:input_bytes:v1", &StageProgress::input_bytes},
    {"joist:metric:stage:output_bytes:v1", &StageProgress::output_bytes},
});

constexpr auto kGauges = std::to_array<Figure>({
    {"joist:metric:stage:number:v1", &StageProgress::number},
    {"joist:metric:stage:running_bundles:v1", &StageProgress::running_bundles},
    {"joist:metric:stage:backlog_bytes:v1", &StageProgress::backlog_bytes},
});

Timestamp Now() { return Timestamp::FromMillis(absl::ToUnixMillis(absl::Now())); }

void ReadFigure(const MetricKey& key, const std::string& payload, StageProgress& stage) {
  for (const Figure& counter : kCounters) {
    if (key.urn == counter.urn) stage.*counter.field = DecodeSum(payload).value_or(0);
  }
  if (key.type != urn::kLatestInt64) return;
  const int64_t value = DecodeGauge(payload).value_or(GaugeData()).value;
  for (const Figure& gauge : kGauges) {
    if (key.urn == gauge.urn) stage.*gauge.field = value;
  }
  if (key.urn == kWatermarkUrn) stage.watermark = Timestamp::FromMillis(value);
  if (const auto hold = key.labels.find(kHoldLabel); hold != key.labels.end()) {
    stage.hold = hold->second;
  }
}

}  // namespace

std::string_view StageProgress::phase() const {
  if (running_bundles > 0) return "running";
  return watermark == Timestamp::Max() ? "done" : "waiting";
}

void AddStageCounters(const StageProgress& stage, MetricSet& metrics) {
  for (const Figure& counter : kCounters) {
    metrics.Add({counter.urn, urn::kSumInt64, {{kStageLabel, stage.name}}},
                EncodeSum(stage.*counter.field));
  }
}

void AddStageGauges(const StageProgress& stage, MetricSet& metrics) {
  const Timestamp now = Now();
  std::map<std::string, std::string> labels = {{kStageLabel, stage.name}};
  for (const Figure& gauge : kGauges) {
    metrics.Add({gauge.urn, urn::kLatestInt64, labels}, EncodeGauge({now, stage.*gauge.field}));
  }
  if (!stage.hold.empty()) labels.emplace(kHoldLabel, stage.hold);
  metrics.Add({kWatermarkUrn, urn::kLatestInt64, labels},
              EncodeGauge({now, stage.watermark.millis()}));
}

std::vector<StageProgress> ReadStageProgress(const MetricSet& metrics) {
  std::map<std::string, StageProgress> by_name;
  for (const auto& [key, payload] : metrics.payloads()) {
    const auto name = key.labels.find(kStageLabel);
    if (name != key.labels.end() && key.urn.starts_with("joist:")) {
      ReadFigure(key, payload, by_name[name->second]);
    }
  }
  std::vector<StageProgress> stages;
  for (auto& [name, stage] : by_name) {
    stage.name = name;
    stages.push_back(std::move(stage));
  }
  std::ranges::stable_sort(stages, {}, &StageProgress::number);
  return stages;
}

std::string DescribeProgress(const StageProgress& stage, size_t stage_count) {
  std::string figures = CountOf(stage.input_elements, "element") + " in";
  if (stage.output_bytes > 0) figures += Format(", {} out", SizeOf(stage.output_bytes));
  if (stage.backlog_bytes > 0) figures += Format(", {} waiting", SizeOf(stage.backlog_bytes));
  if (stage.failed_attempts > 0) figures += ", " + CountOf(stage.failed_attempts, "failure");
  if (stage.watermark > Timestamp::Min() && stage.watermark < Now()) {
    const absl::Duration lag = absl::Seconds((Now() - stage.watermark).count() / 1'000);
    if (lag > absl::ZeroDuration()) figures += Format(", {} behind", absl::FormatDuration(lag));
  }
  return Format("[{}/{}] {:7} {}: {}", stage.number, stage_count, stage.phase(), figures,
                PrintableLine(stage.name));
}

}  // namespace joist::internal
