#include "job_ledger.h"

#include <numeric>
#include <utility>

namespace joist::internal {

JobLedger::JobLedger(const Plan& plan) {
  for (const Stage& stage : plan.stages) statistics_.stages.push_back({.name = stage.name});
}

void JobLedger::Restore(StageId stage, StageStatistics counts, const MetricSet& committed) {
  const std::lock_guard lock(mutex_);
  counts.name = statistics_.stages[stage].name;
  statistics_.stages[stage] = std::move(counts);
  statistics_.attempted.Add(committed);
  statistics_.committed.Add(committed);
}

uint64_t JobLedger::RecordBlock(StageId from, const Destination& to, const Block& block) {
  const uint64_t bytes = BytesOf(block);
  const int64_t elements = std::accumulate(block.counts.begin(), block.counts.end(), int64_t{0});

  const std::lock_guard lock(mutex_);
  statistics_.stages[from].output_bytes += bytes;
  statistics_.stages[to.stage].input_bytes += bytes;
  if (!to.side_input) statistics_.stages[to.stage].input_elements += elements;
  return bytes;
}

void JobLedger::RecordProgress(RunId run, MetricSet totals) {
  const std::lock_guard lock(mutex_);
  progress_[run] = std::move(totals);
}

void JobLedger::RecordAttempt(StageId stage, RunId run, const MetricSet& totals, bool failed) {
  const std::lock_guard lock(mutex_);
  progress_.erase(run);
  statistics_.attempted.Add(totals);
  if (failed) ++statistics_.stages[stage].failed_attempts;
}

void JobLedger::RecordCommit(StageId stage) {
  const std::lock_guard lock(mutex_);
  ++statistics_.stages[stage].bundles;
}

void JobLedger::RecordCommittedMetrics(const MetricSet& metrics) {
  const std::lock_guard lock(mutex_);
  statistics_.committed.Add(metrics);
}

void JobLedger::RecordSplit(StageId stage) {
  const std::lock_guard lock(mutex_);
  ++statistics_.stages[stage].splits;
}

void JobLedger::RecordWatermark(StageId stage, Timestamp watermark) {
  const std::lock_guard lock(mutex_);
  statistics_.stages[stage].watermark = watermark;
}

void JobLedger::RecordSpilledBytes(uint64_t total) {
  const std::lock_guard lock(mutex_);
  statistics_.spilled_bytes = total;
}

JobStatistics JobLedger::Statistics() const {
  const std::lock_guard lock(mutex_);
  JobStatistics statistics = statistics_;
  for (const auto& [run, totals] : progress_) statistics.attempted.Add(totals);
  return statistics;
}

StageStatistics JobLedger::StatisticsOf(StageId stage) const {
  const std::lock_guard lock(mutex_);
  return statistics_.stages[stage];
}

}  // namespace joist::internal
