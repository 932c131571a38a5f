#include "shard_writer.h"

#include <span>
#include <stdexcept>
#include <thread>

#include "joist/harness/user_metrics.h"
#include "joist/harness/watermark.h"
#include "joist/model/format.h"
#include "outage.h"

namespace joist::internal {
namespace {

constexpr Duration kRetryPause(200);

}  // namespace

// Whatever went wrong, a new producer settles the last transaction, and the marker tells how.
void KafkaShardWriter::Write(const KafkaRun& run) {
  KafkaOutage outage;
  while (true) {
    try {
      TryToWrite(run);
      return;
    } catch (const KafkaUnavailable& failure) {
      producer_.reset();
      outage.Endure(failure, WallTime(), sink_.cluster.outage_limit);
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

void KafkaShardWriter::TryToWrite(const KafkaRun& run) {
  static const Counter repeats_skipped("kafka", "repeats_skipped");
  const bool is_fenced = written_ < run.first;  // Another worker has written since.
  if (!producer_ || is_fenced) {
    producer_.emplace(sink_.cluster, sink_.topic, id_);
    written_ = CountWritten(run);
  }
  const int64_t repeats = std::min(written_, run.end()) - run.first;
  if (written_ < run.end()) {
    producer_->Commit(std::span(run.messages).subspan(repeats), run.end());
    written_ = run.end();
  }
  repeats_skipped.Add(repeats);
}

int64_t KafkaShardWriter::CountWritten(const KafkaRun& run) {
  const std::optional<int64_t> marker = producer_->ReadMarker();
  if (marker && *marker < run.first) {
    throw std::runtime_error(
        Format("{} messages were committed to Kafka topic '{}', but group '{}' counts only {}. The "
               "brokers have lost transactions, or the group's offset was reset",
               run.first, sink_.topic, id_, *marker));
  }
  if (marker) return *marker;

  // Had any of the run been written, its marker would be younger than the run.
  if (WallTime() - run.numbered_at >= sink_.offsets_retention) {
    throw std::runtime_error(Format(
        "cannot tell whether {} messages were written to Kafka topic '{}': they have waited for "
        "longer than the brokers keep the offset of group '{}'. To write them anyway, raise "
        "WithOffsetsRetention()",
        run.messages.size(), sink_.topic, id_));
  }
  return run.first;
}

}  // namespace joist::internal
