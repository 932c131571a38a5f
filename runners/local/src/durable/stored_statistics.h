// Keeps a job's committed metrics and counts in its books.
#pragma once

#include <set>
#include <vector>

#include <absl/status/status.h>

#include "durable/commit_writer.h"
#include "durable/job_books.h"
#include "durable/job_keys.h"
#include "job_ledger.h"
#include "joist/model/metrics.h"

namespace joist::internal {

// The ledger hears of committed metrics and of watermarks only once they are durable, so that
// neither goes back after a restart.
class StoredStatistics {
 public:
  // `numbers` is by stage. All four must outlive this.
  StoredStatistics(JobLedger& ledger, JobBooks& books, CommitWriter& writer,
                   const std::vector<StageNumber>& numbers)
      : ledger_(ledger), books_(books), writer_(writer), numbers_(numbers) {}

  absl::Status Restore();

  void RecordMetrics(StageId stage, const MetricSet& metrics);
  void RecordWatermark(StageId stage, Timestamp watermark);

  // The ledger's counts for this stage have changed.
  void NoteCounts(StageId stage) { changed_.insert(stage); }

  // Brings the books up to date, before a write.
  void Save();

 private:
  struct StageTotals {
    MetricSet metrics;
    Timestamp watermark = Timestamp::Min();
  };

  JobLedger& ledger_;
  JobBooks& books_;
  CommitWriter& writer_;
  const std::vector<StageNumber>& numbers_;
  std::vector<StageTotals> totals_;
  std::set<StageId> changed_;
};

}  // namespace joist::internal
