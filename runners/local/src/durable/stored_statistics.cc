#include "durable/stored_statistics.h"

#include <tuple>
#include <utility>

#include "joist/model/status.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {

auto Fields(SameStruct<StageStatistics> auto& stage) {
  return std::tie(stage.bundles, stage.failed_attempts, stage.splits, stage.input_elements,
                  stage.input_bytes, stage.output_bytes, stage.watermark);
}

absl::Status StoredStatistics::Restore() {
  totals_.resize(numbers_.size());
  for (StageId stage = 0; stage < numbers_.size(); ++stage) {
    StageTotals& totals = totals_[stage];
    StageStatistics counts;
    for (const BookEntry& entry : books_.Inherited(JobKey(JobBook::kMetrics, numbers_[stage]))) {
      JOIST_ASSIGN_OR_RETURN(totals.metrics, FromBookEntry<MetricSet>(entry));
    }
    for (const BookEntry& entry : books_.Inherited(JobKey(JobBook::kProgress, numbers_[stage]))) {
      JOIST_ASSIGN_OR_RETURN(counts, FromBookEntry<StageStatistics>(entry));
    }
    totals.watermark = counts.watermark;
    ledger_.Restore(stage, std::move(counts), totals.metrics);
  }
  return absl::OkStatus();
}

void StoredStatistics::RecordMetrics(StageId stage, const MetricSet& metrics) {
  changed_.insert(stage);
  totals_[stage].metrics.Add(metrics);
  writer_.WhenDurable(CommitWriter::Haste::kSoon, [&ledger = ledger_, metrics](bool is_durable) {
    if (is_durable) ledger.RecordCommittedMetrics(metrics);
  });
}

void StoredStatistics::RecordWatermark(StageId stage, Timestamp watermark) {
  if (watermark <= totals_[stage].watermark) return;
  changed_.insert(stage);
  totals_[stage].watermark = watermark;
  writer_.WhenDurable(CommitWriter::Haste::kSoon,
                      [&ledger = ledger_, stage, watermark](bool is_durable) {
                        if (is_durable) ledger.RecordWatermark(stage, watermark);
                      });
}

void StoredStatistics::Save() {
  for (const StageId stage : std::exchange(changed_, {})) {
    StageStatistics counts = ledger_.StatisticsOf(stage);
    counts.watermark = totals_[stage].watermark;
    books_.Put(JobKey(JobBook::kProgress, numbers_[stage]), ToBookEntry(counts));
    books_.Put(JobKey(JobBook::kMetrics, numbers_[stage]), ToBookEntry(totals_[stage].metrics));
  }
}

}  // namespace joist::internal
