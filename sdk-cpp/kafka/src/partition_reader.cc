#include "partition_reader.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "joist/harness/log.h"
#include "joist/harness/user_metrics.h"
#include "joist/harness/watermark.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

// Other workers take turns at a partition. Dropping what they have read is faster than a new fetch.
constexpr int64_t kMostOffsetsToDrop = 100'000;

// The first fetch is awaited. Otherwise the next turn could go to another worker, which would fetch
// the same again, and a retry would succeed before it met the error of the attempt before it.
constexpr int kFirstFetchWaitMs = 3'000;

constexpr std::chrono::seconds kQuestionInterval(1);

std::optional<std::string> BytesOrNull(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string(static_cast<const char*>(data), size);
}

std::vector<KafkaHeader> HeadersOf(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* all = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_message_headers(&message, &all);
  if (code == RD_KAFKA_RESP_ERR__NOENT) return {};
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw std::runtime_error(Format("the headers at offset {} of partition {} are damaged",
                                    message.offset, message.partition));
  }
  std::vector<KafkaHeader> headers;
  for (size_t i = 0; i < rd_kafka_header_cnt(all); ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    rd_kafka_header_get_all(all, i, &name, &value, &size);
    headers.push_back({name, BytesOrNull(value, size)});
  }
  return headers;
}

KafkaRecord RecordOf(const rd_kafka_message_t& message) {
  KafkaRecord record{.partition = message.partition,
                     .offset = message.offset,
                     .message = {.key = BytesOrNull(message.key, message.key_len),
                                 .value = BytesOrNull(message.payload, message.len),
                                 .headers = HeadersOf(message)}};
  const int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
  if (millis >= 0) record.message.timestamp = Timestamp::FromMillis(millis);
  return record;
}

}  // namespace

KafkaClient::Role KafkaPartitionReader::Consumer() {
  return {.defaults = {{"check.crcs", "true"},
                       {"fetch.wait.max.ms", "100"},
                       {"isolation.level", "read_committed"}},
          .fixed = {{"auto.offset.reset", "error"}, {"enable.partition.eof", "true"}}};
}

KafkaPartitionReader::KafkaPartitionReader(const KafkaSource& source, int partition,
                                           KafkaClient& consumer, KafkaClient& observer)
    : consumer_(consumer),
      observer_(observer),
      partition_(partition),
      skips_lost_records_(source.skips_lost_records),
      queue_(rd_kafka_queue_new(consumer.handle())) {}

void KafkaPartitionReader::Seek(int64_t offset) {
  consumer_.ServeEvents();
  const bool is_near = fetched_ && offset >= position_ && offset - *fetched_ <= kMostOffsetsToDrop;
  position_ = offset;
  if (!is_near) StartFetching();
  if (next_ && next_->offset < position_) next_.reset();
}

const KafkaRecord* KafkaPartitionReader::Peek() {
  while (!next_) {
    const int wait_ms = std::exchange(awaits_first_fetch_, false) ? kFirstFetchWaitMs : 0;
    const KafkaPolled message(rd_kafka_consume_queue(queue_.get(), wait_ms));
    if (!message) return nullptr;
    Take(*message);
  }
  return &*next_;
}

void KafkaPartitionReader::Pop() {
  position_ = next_->offset + 1;
  next_.reset();
}

void KafkaPartitionReader::Take(const rd_kafka_message_t& message) {
  switch (message.err) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
      fetched_ = message.offset + 1;
      if (message.offset >= position_) next_ = RecordOf(message);
      last_arrival_ = WallTime();
      silent_since_.reset();
      break;
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      fetched_ = message.offset;
      position_ = std::max(position_, message.offset);
      break;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
      // Before position(), what is gone is only what another worker has read.
      if (fetched_ >= position_) SkipLostOrFail();
      StartFetching();
      break;
    default:  // librdkafka would go on behind what it could not read.
      Fail(message.err, rd_kafka_message_errstr(&message));
  }
}

void KafkaPartitionReader::SkipLostOrFail() {
  static const Counter offsets_lost("kafka", "offsets_lost");
  const int64_t begin = observer_.OffsetAt(partition_, Timestamp::Min());
  if (position_ >= begin) {
    Fail(RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE,
         Format("it ends at offset {}, so it was truncated or made anew. Start a new job",
                observer_.OffsetAt(partition_, Timestamp::Max())));
  }
  const std::string loss =
      Format("offsets {} to {} were deleted before they were read", position_, begin - 1);
  if (!skips_lost_records_) {
    Fail(RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE,
         loss + ". To go on without them, use SkippingLostRecords()");
  }
  Log(LogLevel::kWarning,
      Format("in partition {} of Kafka topic '{}', {}", partition_, consumer_.topic_name(), loss));
  offsets_lost.Add(begin - position_);
  position_ = begin;
}

void KafkaPartitionReader::Fail(rd_kafka_resp_err_t code, const std::string& detail) {
  StopFetching();
  consumer_.Fail(Format("read offset {} in partition {} of", position_, partition_), code, detail);
}

bool KafkaPartitionReader::IsQuestionDue() const {
  return WallTime() - std::max(last_arrival_, last_question_) >= kQuestionInterval;
}

std::optional<KafkaPartitionReader::Silence> KafkaPartitionReader::ConfirmSilence() {
  last_question_ = WallTime();
  // Any other outcome, an exception too, ends the silence.
  const Timestamp since = std::exchange(silent_since_, std::nullopt).value_or(last_question_);
  if (observer_.OffsetAt(partition_, Timestamp::Max()) != position_) return std::nullopt;
  silent_since_ = since;
  return Silence{since, last_question_};
}

void KafkaPartitionReader::StartFetching() {
  StopFetching();
  if (rd_kafka_consume_start_queue(consumer_.topic(), partition_, position_, queue_.get()) != 0) {
    Fail(rd_kafka_last_error(), "");
  }
  fetched_ = position_;
  awaits_first_fetch_ = true;
  last_arrival_ = WallTime();
  silent_since_.reset();
}

void KafkaPartitionReader::StopFetching() {
  if (fetched_) rd_kafka_consume_stop(consumer_.topic(), partition_);
  fetched_.reset();
  next_.reset();
}

}  // namespace joist::internal
