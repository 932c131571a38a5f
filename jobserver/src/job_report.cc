#include "job_report.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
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

MetricSet EngineMetrics(const JobStatistics& statistics) {
  MetricSet metrics;
  const auto add = [&](std::string_view name, uint64_t value,
                       const std::map<std::string, std::string>& labels) {
    ByteWriter payload;
    payload.PutVarint(value);
    metrics.Add({Format("joist:metric:{}:v1", name), urn::kSumInt64, labels}, payload.Release());
  };
  for (const StageStatistics& stage : statistics.stages) {
    const std::map<std::string, std::string> labels = {{"STAGE", stage.name}};
    add("stage:bundles", stage.bundles, labels);
    add("stage:failed_attempts", stage.failed_attempts, labels);
    add("stage:splits", stage.splits, labels);
    add("stage:input_elements", stage.input_elements, labels);
    add("stage:input_bytes", stage.input_bytes, labels);
    add("stage:output_bytes", stage.output_bytes, labels);
  }
  add("spilled_bytes", statistics.spilled_bytes, {});
  return metrics;
}

// "1 bundle", "1,204 bundles".
std::string Counted(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto comma = std::ssize(digits) - 3; comma > 0; comma -= 3) digits.insert(comma, ",");
  return Format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace

job_pb::MetricResults ReportMetrics(const JobStatistics& statistics,
                                    const std::map<std::string, std::string>& transform_names) {
  job_pb::MetricResults results;
  MetricsToProto(WithUserNames(statistics.attempted, transform_names),
                 *results.mutable_attempted());
  MetricsToProto(WithUserNames(statistics.committed, transform_names),
                 *results.mutable_committed());
  const MetricSet own = EngineMetrics(statistics);
  MetricsToProto(own, *results.mutable_attempted());
  MetricsToProto(own, *results.mutable_committed());
  return results;
}

std::vector<std::string> SummarizeStages(const std::vector<StageStatistics>& stages) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < stages.size(); ++i) {
    const StageStatistics& stage = stages[i];
    if (stage.bundles == 0) continue;
    std::string line =
        Format("Stage {} of {}: {}: {}, {} in", i + 1, stages.size(), stage.name,
               Counted(stage.bundles, "bundle"), Counted(stage.input_elements, "element"));
    if (stage.splits > 0) line += ", " + Counted(stage.splits, "split");
    if (stage.failed_attempts > 0) line += ", " + Counted(stage.failed_attempts, "failed attempt");
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace joist::internal
