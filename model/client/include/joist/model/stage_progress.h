// How far each stage of a job has come, and how that travels in the job's metrics.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/metrics.h"
#include "joist/model/time.h"

namespace joist::internal {

struct StageProgress {
  // "waiting", "running" or "done".
  std::string_view phase() const;

  int64_t number = 0;  // From 1, in the order of the plan.
  std::string name;

  int64_t bundles = 0;
  int64_t failed_attempts = 0;
  int64_t splits = 0;
  int64_t input_elements = 0;
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;

  int64_t running_bundles = 0;
  int64_t backlog_bytes = 0;
  Timestamp watermark = Timestamp::Min();  // Max() once the stage is done.
  std::string hold;                        // What holds the watermark, if that is known.
};

// What the stage has done so far, and what it is doing now.
void AddStageCounters(const StageProgress& stage, MetricSet& metrics);
void AddStageGauges(const StageProgress& stage, MetricSet& metrics);

// In order. Empty for the metrics of another runner.
std::vector<StageProgress> ReadStageProgress(const MetricSet& metrics);

// One line that is safe to print, with the name last.
std::string DescribeProgress(const StageProgress& stage, size_t stage_count);

}  // namespace joist::internal
