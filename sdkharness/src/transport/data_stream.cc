#include "transport/data_stream.h"

#include <algorithm>

#include "joist/harness/operator.h"
#include "joist/model/rpc.h"

namespace joist::internal {
namespace {

constexpr size_t kMaxQueuedChunks = 4;
constexpr size_t kMaxForgotten = 256;
constexpr const char* kLost = "the data stream to the runner was lost";

}  // namespace

DataStream::DataStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id)
    : stub_(fn_pb::BeamFnData::NewStub(channel)) {
  context_.AddMetadata(kWorkerIdKey, worker_id);
  stream_ = stub_->Data(&context_);
  reader_ = std::thread([this] { ReadAll(); });
}

DataStream::~DataStream() {
  Cancel();
  reader_.join();
}

void DataStream::ReadAll() {
  fn_pb::Elements elements;
  while (stream_->Read(&elements)) {
    for (fn_pb::Elements::Timers& timers : *elements.mutable_timers()) {
      Deliver(timers.instruction_id(),
              {timers.timer_family_id(), std::move(*timers.mutable_timers())}, timers.is_last());
    }
    for (fn_pb::Elements::Data& data : *elements.mutable_data()) {
      Deliver(data.instruction_id(), {.bytes = std::move(*data.mutable_data())}, data.is_last());
    }
  }
  const std::lock_guard lock(mutex_);
  is_broken_ = true;
  changed_.notify_all();
}

void DataStream::Deliver(const std::string& id, Chunk chunk, bool is_last) {
  std::unique_lock lock(mutex_);
  // Some runners send all of a bundle's input before its instruction, so only a bundle that is
  // already reading may hold the stream up.
  changed_.wait(lock, [&] {
    const auto inbox = inboxes_.find(id);
    return inbox == inboxes_.end() || !inbox->second.has_reader ||
           inbox->second.chunks.size() < kMaxQueuedChunks;
  });
  if (IsForgotten(id)) return;
  Inbox& inbox = inboxes_[id];
  if (!chunk.bytes.empty()) inbox.chunks.push_back(std::move(chunk));
  if (is_last) ++inbox.ended_streams;
  changed_.notify_all();
}

bool DataStream::IsForgotten(const std::string& instruction_id) const {
  return std::find(forgotten_.begin(), forgotten_.end(), instruction_id) != forgotten_.end();
}

std::optional<DataStream::Chunk> DataStream::Receive(const std::string& instruction_id,
                                                     size_t timer_families) {
  std::unique_lock lock(mutex_);
  Inbox& inbox = inboxes_[instruction_id];
  inbox.has_reader = true;
  const auto has_ended = [&] { return inbox.ended_streams > timer_families; };
  changed_.wait(lock, [&] { return !inbox.chunks.empty() || has_ended() || is_broken_; });
  if (inbox.chunks.empty()) {
    if (!has_ended()) throw HarnessError(kLost);
    inbox.is_complete = true;
    return std::nullopt;
  }
  Chunk chunk = std::move(inbox.chunks.front());
  inbox.chunks.pop_front();
  changed_.notify_all();
  return chunk;
}

void DataStream::Forget(const std::string& instruction_id) {
  const std::lock_guard lock(mutex_);
  if (!inboxes_[instruction_id].is_complete) {
    forgotten_.push_back(instruction_id);
    if (forgotten_.size() > kMaxForgotten) forgotten_.pop_front();
  }
  inboxes_.erase(instruction_id);
  changed_.notify_all();
}

void DataStream::Send(const fn_pb::Elements& elements) {
  const std::lock_guard lock(write_mutex_);
  if (!stream_->Write(elements)) throw HarnessError(kLost);
}

}  // namespace joist::internal
