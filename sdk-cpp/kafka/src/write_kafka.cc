// librdkafka cannot resume a transaction, so none outlives its bundle. Instead, one stage numbers
// each shard's messages. Once the numbers are durable, the next writes the messages in order, in
// transactions that also commit how many have been written. A retry skips that many.

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "joist/harness/user_metrics.h"
#include "joist/internal/random.h"
#include "joist/io/kafka.h"
#include "joist/model/format.h"
#include "joist/state.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/window_into.h"
#include "shard_writer.h"
#include "validation.h"

namespace joist {
namespace internal {
namespace {

constexpr int kMostShards = 1000;

// A bundle holds back at most this much before it writes.
constexpr size_t kMostBufferedBytes = size_t{8} << 20;

// Messages with one key share a shard, and so keep the order in which they were numbered.
struct AssignKafkaShard {
  std::pair<int, KafkaMessage> operator()(const KafkaMessage& message) const {
    // Once a message has its number, no mended code could take it back.
    if (message.timestamp && message.timestamp->millis() <= 0) {
      throw std::invalid_argument("a Kafka message's timestamp must be after the start of 1970");
    }
    const uint64_t hash = message.key ? std::hash<std::string>()(*message.key) : RandomBits();
    return {static_cast<int>(hash % static_cast<uint64_t>(shards)), message};
  }

  int shards = 1;
};

struct Numbered {
  int64_t number = 0;
  Timestamp numbered_at;
  KafkaMessage message;
};

// Gives the messages by their shard's transactional id. That is drawn once and kept as state, so
// it survives restarts and updates, and no other job has the same.
struct NumberMessages {
  struct Sequence {
    std::string id;
    int64_t next = 0;
  };

  void Process(const std::pair<int, KafkaMessage>& input,
               Emitter<std::pair<std::string, Numbered>>& emit) {
    const auto& [shard, message] = input;
    Sequence current = sequence.Read().value_or(Sequence());
    if (current.id.empty()) current.id = Format("{}-{:016x}-{}", id_prefix, RandomBits(), shard);
    emit({current.id, {current.next++, WallTime(), message}});
    sequence.Write(current);
  }

  std::string id_prefix;
  ValueState<Sequence> sequence{"sequence"};
};

size_t BytesOf(const KafkaMessage& message) {
  size_t bytes = sizeof(message);
  const auto add = [&](const std::optional<std::string>& text) {
    bytes += text ? text->size() : 0;
  };
  add(message.key);
  add(message.value);
  for (const KafkaHeader& header : message.headers) {
    bytes += sizeof(header) + header.name.size();
    add(header.value);
  }
  return bytes;
}

// Gathers each shard's messages into runs, and keeps its writer from bundle to bundle.
class Outbox {
 public:
  void Add(const KafkaSink& sink, const std::string& id, const Numbered& numbered) {
    KafkaRun& run = runs_[id];
    if (run.messages.empty()) run = {numbered.number, numbered.numbered_at};
    run.messages.push_back(numbered.message);
    bytes_ += BytesOf(numbered.message);
    if (bytes_ >= kMostBufferedBytes) Write(sink);
  }

  void Write(const KafkaSink& sink) {
    for (const auto& [id, run] : runs_) writers_.try_emplace(id, sink, id).first->second.Write(run);
    Clear();
  }

  void Clear() {
    runs_.clear();
    bytes_ = 0;
  }

 private:
  std::map<std::string, KafkaRun> runs_;
  size_t bytes_ = 0;
  std::map<std::string, KafkaShardWriter> writers_;
};

// Its state counts a message as written once it is in the outbox. That holds, since the state is
// committed only if FinishBundle succeeds.
struct WriteInOrder {
  static constexpr bool kRequiresStableInput = true;

  struct Progress {
    int64_t written = 0;
    int64_t waiting = 0;  // In `early`.
  };

  void StartBundle() { outbox->Clear(); }

  void Process(const std::pair<std::string, Numbered>& input) {
    const auto& [id, numbered] = input;
    Progress current = progress.Read().value_or(Progress());
    if (numbered.number == current.written) {
      Send(id, numbered, current);
      SendWaiting(id, current);
    } else {
      early.Put(numbered.number, numbered);
      ++current.waiting;
    }
    progress.Write(current);
  }

  void FinishBundle() { outbox->Write(sink); }

  void Send(const std::string& id, const Numbered& numbered, Progress& current) {
    static const Counter messages_written("kafka", "messages_written");
    outbox->Add(sink, id, numbered);
    messages_written.Add();
    ++current.written;
  }

  void SendWaiting(const std::string& id, Progress& current) {
    for (; current.waiting > 0; --current.waiting) {
      const std::optional<Numbered> next = early.Get(current.written);
      if (!next) return;
      early.Remove(next->number);
      Send(id, *next, current);
    }
  }

  KafkaSink sink;
  ValueState<Progress> progress{"progress"};
  MapState<int64_t, Numbered> early{"early"};  // A runner need not keep the order.
  Transient<Outbox> outbox;
};

}  // namespace
}  // namespace internal

WriteKafka WriteKafka::WithShards(int shards) const {
  WriteKafka copy = *this;
  copy.sink_.shards = shards;
  return copy;
}

WriteKafka WriteKafka::WithIdPrefix(std::string prefix) const {
  WriteKafka copy = *this;
  copy.sink_.id_prefix = std::move(prefix);
  return copy;
}

WriteKafka WriteKafka::WithOffsetsRetention(Duration retention) const {
  WriteKafka copy = *this;
  copy.sink_.offsets_retention = retention;
  return copy;
}

WriteKafka WriteKafka::WithoutValidation() const {
  WriteKafka copy = *this;
  copy.validates_ = false;
  return copy;
}

void WriteKafka::Expand(const PCollection<KafkaMessage>& messages) const {
  internal::Graph& graph = internal::Access::GraphOf(messages);
  internal::KafkaSink sink = sink_;
  sink.cluster = internal::CheckedCluster(graph, sink.cluster, sink.topic, validates_);
  if (sink.shards < 1 || sink.shards > internal::kMostShards) {
    graph.Refuse(
        internal::Format("WithShards takes 1 to {}, not {}", internal::kMostShards, sink.shards));
  }
  if (sink.offsets_retention <= Duration(0)) graph.Refuse("the offsets retention must be positive");

  messages | WindowInto(GlobalWindows()) |
      Named("AssignShard", Map(internal::AssignKafkaShard{sink.shards})) |
      Named("Number", ParDo(internal::NumberMessages{sink.id_prefix})) |
      Named("Write", ParDo(internal::WriteInOrder{sink}));
}

void WriteKafka::Expand(const PTable<std::string, std::string>& keys_and_values) const {
  Expand(keys_and_values | Map([](const std::pair<std::string, std::string>& pair) {
           return KafkaMessage{.key = pair.first, .value = pair.second};
         }));
}

void WriteKafka::Expand(const PCollection<std::string>& values) const {
  Expand(values | Map([](const std::string& value) { return KafkaMessage{.value = value}; }));
}

}  // namespace joist
