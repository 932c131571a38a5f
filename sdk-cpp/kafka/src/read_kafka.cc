// One splittable DoFn finds the partitions, and a second reads each as a range of offsets. Neither
// waits for data: with nothing to do they pause, which commits their output and frees the worker.

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>

#include "client.h"
#include "joist/harness/user_metrics.h"
#include "joist/internal/steps.h"
#include "joist/io/kafka.h"
#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"
#include "outage.h"
#include "partition_range.h"
#include "partition_reader.h"
#include "validation.h"

namespace joist {
namespace internal {
namespace {

constexpr std::chrono::seconds kDiscoveryInterval(1);

// Output is seen only once it is committed, so a backlog is read in pieces.
constexpr int kMostRecordsAtOnce = 20'000;

// A partition pauses for a share of the time for which it has been quiet.
constexpr int kQuietTimePerPause = 8;
constexpr Duration kLeastPause(2);
constexpr Duration kLongestPause(100);

struct Assignment {
  int partition = 0;
  KafkaRange range;
};

struct Discoveries {
  int partitions = 0;
  Timestamp as_of = Timestamp::Min();
  KafkaOutage outage;
};

template <bool kFollows>
struct FindPartitions {
  using Poll = SourceStep<Discoveries, Assignment>;

  static constexpr bool kIsUnbounded = kFollows;

  static Poll InitialRestriction(const Bytes& /*impulse*/) { return {.next = Discoveries()}; }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<Poll>& tracker,
                       WatermarkEstimator& watermark, Emitter<Assignment>& emit) {
    const std::optional<Discoveries> next =
        TakeStep(tracker, emit, [this](const Discoveries& known) { return TryToFind(known); });
    if (!next) return Continuation::Stop();
    // The records of a partition that is still to come will be about as new as it is.
    watermark.Advance(next->as_of - source.disorder);
    return Continuation::Resume(kDiscoveryInterval);
  }

  Poll TryToFind(Discoveries known) {
    if (!*client) client->emplace(source.cluster, source.topic, KafkaClient::Observer());
    try {
      return FindNew(known, **client);
    } catch (const KafkaUnavailable& failure) {
      known.outage.Endure(failure, WallTime(), source.cluster.outage_limit);
      return {.next = known};
    }
  }

  Poll FindNew(const Discoveries& known, KafkaClient& observer) const {
    const Timestamp now = WallTime();
    const int count = std::max(observer.CountPartitions(), known.partitions);
    const bool is_first = known.partitions == 0;
    Poll poll;
    for (int partition = known.partitions; partition < count; ++partition) {
      const int64_t begin = is_first ? observer.OffsetAt(partition, source.start) : 0;
      const int64_t end =
          kFollows ? KafkaRange::kNoEnd : observer.OffsetAt(partition, source.stop.value());
      // This timestamp is the partition's first watermark.
      if (begin < end) poll.items.push_back({Timestamp::Min(), {partition, {{begin, end}}}});
    }
    if (kFollows) poll.next = Discoveries{count, now};
    return poll;
  }

  KafkaSource source;
  Transient<std::optional<KafkaClient>> client;
};

// A worker's readers of one topic.
class TopicReaders {
 public:
  explicit TopicReaders(const KafkaSource& source)
      : source_(source),
        consumer_(source.cluster, source.topic, KafkaPartitionReader::Consumer()),
        observer_(source.cluster, source.topic, KafkaClient::Observer()) {}

  KafkaPartitionReader& Of(int partition) {
    return readers_.try_emplace(partition, source_, partition, consumer_, observer_).first->second;
  }

 private:
  const KafkaSource source_;
  KafkaClient consumer_;
  KafkaClient observer_;
  std::map<int, KafkaPartitionReader> readers_;
};

template <bool kFollows>
struct ReadPartition {
  static constexpr bool kIsUnbounded = kFollows;

  static KafkaRange InitialRestriction(const Assignment& assignment) { return assignment.range; }

  Continuation Process(const Assignment& assignment, RestrictionTracker<KafkaRange>& tracker,
                       WatermarkEstimator& watermark, Emitter<KafkaRecord>& emit) {
    const OffsetRange offsets = tracker.restriction().offsets;
    if (offsets.begin >= offsets.end) return Continuation::Stop();
    if (!*readers) readers->emplace(source);
    KafkaPartitionReader& reader = (*readers)->Of(assignment.partition);
    try {
      reader.Seek(offsets.begin);
      return Read(reader, tracker, watermark, emit);
    } catch (const KafkaUnavailable& failure) {
      KafkaOutage outage = tracker.restriction().outage;
      outage.Endure(failure, WallTime(), source.cluster.outage_limit);
      tracker.TryClaim(outage);
      return Continuation::Resume(kDiscoveryInterval);
    }
  }

  Continuation Read(KafkaPartitionReader& reader, RestrictionTracker<KafkaRange>& tracker,
                    WatermarkEstimator& watermark, Emitter<KafkaRecord>& emit) const {
    static const Counter records_read("kafka", "records_read");
    const Timestamp now = WallTime();
    int64_t unclaimed = reader.position();
    for (int count = 1; const KafkaRecord* record = reader.Peek(); ++count) {
      if (!tracker.TryClaim(record->offset)) return Continuation::Stop();
      const Timestamp time = record->message.timestamp.value_or(now);
      emit.At(time, *record);
      records_read.Add();
      // One producer whose clock is ahead must not make the others' records late.
      watermark.Advance(std::min(time, now) - source.disorder);
      reader.Pop();
      unclaimed = reader.position();
      if (count == kMostRecordsAtOnce) return Continuation::Resume();
    }
    const bool ends_in_gap = reader.position() > unclaimed;
    if (ends_in_gap && !tracker.TryClaim(reader.position() - 1)) return Continuation::Stop();
    return Pause(reader, tracker, watermark);
  }

  Continuation Pause(KafkaPartitionReader& reader, RestrictionTracker<KafkaRange>& tracker,
                     WatermarkEstimator& watermark) const {
    if (tracker.restriction().outage.has_begun() || reader.IsQuestionDue()) {
      FollowClockIfIdle(reader, watermark);
    }
    tracker.TryClaim(KafkaOutage());
    const Duration quiet = WallTime() - reader.last_arrival();
    return Continuation::Resume(std::clamp(quiet / kQuietTimePerPause, kLeastPause, kLongestPause));
  }

  void FollowClockIfIdle(KafkaPartitionReader& reader, WatermarkEstimator& watermark) const {
    const auto silence = reader.ConfirmSilence();
    if (silence && source.idle_timeout && silence->until - silence->since >= *source.idle_timeout) {
      watermark.Advance(silence->until - source.disorder);
    }
  }

  KafkaSource source;
  Transient<std::optional<TopicReaders>> readers;
};

// The topic is in the names, so that an update cannot apply its offsets to another.
template <bool kFollows>
PCollection<KafkaRecord> ReadTopic(const PBegin& begin, const KafkaSource& source) {
  return begin | Impulse() |
         Named(Format("FindPartitions({})", source.topic),
               ParDo(FindPartitions<kFollows>{source})) |
         Named(Format("Read({})", source.topic), ParDo(ReadPartition<kFollows>{source}));
}

}  // namespace
}  // namespace internal

ReadKafka ReadKafka::StartingAt(Timestamp time) const {
  ReadKafka copy = *this;
  copy.source_.start = time;
  return copy;
}

ReadKafka ReadKafka::StoppingAt(Timestamp time) const {
  ReadKafka copy = *this;
  copy.source_.stop = time;
  return copy;
}

ReadKafka ReadKafka::WithDisorder(Duration disorder) const {
  ReadKafka copy = *this;
  copy.source_.disorder = disorder;
  return copy;
}

ReadKafka ReadKafka::WithIdleTimeout(std::optional<Duration> timeout) const {
  ReadKafka copy = *this;
  copy.source_.idle_timeout = timeout;
  return copy;
}

ReadKafka ReadKafka::SkippingLostRecords() const {
  ReadKafka copy = *this;
  copy.source_.skips_lost_records = true;
  return copy;
}

ReadKafka ReadKafka::WithoutValidation() const {
  ReadKafka copy = *this;
  copy.validates_ = false;
  return copy;
}

PCollection<KafkaRecord> ReadKafka::Expand(const PBegin& begin) const {
  internal::Graph& graph = internal::Access::GraphOf(begin);
  internal::KafkaSource source = source_;
  source.cluster = internal::CheckedCluster(graph, source.cluster, source.topic, validates_);
  if (source.disorder < Duration(0)) graph.Refuse("the disorder cannot be negative");
  if (source.idle_timeout.value_or(Duration(0)) < Duration(0)) {
    graph.Refuse("the idle timeout cannot be negative");
  }
  if (source.stop && *source.stop <= source.start) graph.Refuse("it must start before it stops");
  return source.stop ? internal::ReadTopic</*kFollows=*/false>(begin, source)
                     : internal::ReadTopic</*kFollows=*/true>(begin, source);
}

}  // namespace joist
