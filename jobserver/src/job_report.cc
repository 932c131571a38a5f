#include "job_report.h"

#include <cstdint>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/metric_payloads.h"
#include "joist/model/printable.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/stage_progress.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

MetricSet WithUserNames(const MetricSet& metrics, const std::map<std::string, std::string>& names) {
  MetricSet renamed;
  for (const auto& [original, payload] : metrics.payloads()) {
    MetricKey key = original;
    if (const auto label = key.labels.find("PTRANSFORM"); label != key.labels.end()) {
      const auto name = names.find(label->second);
      if (name != names.end()) label->second = name->second;
    }
    renamed.Add(key, payload);
  }
  return renamed;
}

StageProgress ProgressOf(size_t index, const StageStatistics& stage,
                         const std::vector<StageActivity>& activity) {
  const StageActivity now =
      index < activity.size() ? activity[index] : StageActivity{.watermark = stage.watermark};
  return {.number = static_cast<int64_t>(index + 1),
          .name = stage.name,
          .bundles = stage.bundles,
          .failed_attempts = stage.failed_attempts,
          .splits = stage.splits,
          .input_elements = stage.input_elements,
          .input_bytes = static_cast<int64_t>(stage.input_bytes),
          .output_bytes = static_cast<int64_t>(stage.output_bytes),
          .running_bundles = now.running_bundles,
          .backlog_bytes = static_cast<int64_t>(now.backlog_bytes),
          .watermark = now.watermark,
          .hold = now.hold};
}

}  // namespace

job_pb::MetricResults ReportMetrics(const JobStatistics& statistics,
                                    const std::vector<StageActivity>& activity,
                                    const std::map<std::string, std::string>& transform_names) {
  job_pb::MetricResults results;
  MetricsToProto(WithUserNames(statistics.attempted, transform_names),
                 *results.mutable_attempted());
  MetricsToProto(WithUserNames(statistics.committed, transform_names),
                 *results.mutable_committed());
  MetricSet counters;
  MetricSet gauges;
  for (size_t i = 0; i < statistics.stages.size(); ++i) {
    const StageProgress stage = ProgressOf(i, statistics.stages[i], activity);
    AddStageCounters(stage, counters);
    AddStageGauges(stage, gauges);
  }
  counters.Add({"joist:metric:spilled_bytes:v1", urn::kSumInt64},
               EncodeSum(static_cast<int64_t>(statistics.spilled_bytes)));
  MetricsToProto(counters, *results.mutable_committed());
  MetricsToProto(counters, *results.mutable_attempted());
  MetricsToProto(gauges, *results.mutable_attempted());
  return results;
}

std::vector<std::string> SummarizeStages(const std::vector<StageStatistics>& stages) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < stages.size(); ++i) {
    const StageStatistics& stage = stages[i];
    if (stage.bundles == 0) continue;
    std::string line =
        Format("Stage {} of {}: {}: {}, {} in", i + 1, stages.size(), stage.name,
               CountOf(stage.bundles, "bundle"), CountOf(stage.input_elements, "element"));
    if (stage.splits > 0) line += ", " + CountOf(stage.splits, "split");
    if (stage.failed_attempts > 0) line += ", " + CountOf(stage.failed_attempts, "failed attempt");
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace joist::internal
