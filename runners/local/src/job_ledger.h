// What a job's owner can see of it from other threads.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include <absl/synchronization/notification.h>

#include "joist/local/engine.h"
#include "joist/stage/block.h"

namespace joist::internal {

using RunId = uint64_t;  // Names one of a job's running bundles.

// Thread-safe. Outlives its job.
class JobLedger {
 public:
  explicit JobLedger(const Plan& plan);

  // Starts a stage from what an earlier run had committed.
  void Restore(StageId stage, StageStatistics counts, const MetricSet& committed);

  // Returns the block's size.
  uint64_t RecordBlock(StageId from, const Destination& to, const Block& block);
  void RecordProgress(RunId run, MetricSet totals);
  void RecordAttempt(StageId stage, RunId run, const MetricSet& totals, bool failed);
  void RecordCommit(StageId stage);
  void RecordCommittedMetrics(const MetricSet& metrics);
  void RecordSplit(StageId stage);
  void RecordWatermark(StageId stage, Timestamp watermark);
  void RecordSpilledBytes(uint64_t total);
  void RecordEnd() { ended_.Notify(); }

  JobStatistics Statistics() const;
  StageStatistics StatisticsOf(StageId stage) const;
  void AwaitEnd() const { ended_.WaitForNotification(); }

 private:
  mutable std::mutex mutex_;
  JobStatistics statistics_;             // Guarded by mutex_.
  std::map<RunId, MetricSet> progress_;  // Of running attempts. Guarded by mutex_.
  absl::Notification ended_;
};

}  // namespace joist::internal
