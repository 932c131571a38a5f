#include "uplink.h"

#include <array>
#include <utility>

namespace joist::internal {
namespace {

// What it costs to queue anything, so that a flood of watermarks also holds the task back.
constexpr uint64_t kItemBytes = 1024;

absl::Status WriteWhole(FrameSocket& socket, const ReplyHeader& header, std::string_view body) {
  return socket.Write(header, std::array{body});
}

}  // namespace

void WriteFailure(FrameSocket& socket, const absl::Status& failure) {
  const bool is_the_nodes = absl::IsResourceExhausted(failure) || absl::IsDataLoss(failure) ||
                            absl::IsUnavailable(failure) || absl::IsCancelled(failure);
  WriteWhole(socket, {TaskReply::kFailure, is_the_nodes ? 0 : 1}, ToStd(failure.message()))
      .IgnoreError();
}

Uplink::Uplink(FrameSocket& socket, const Plan& plan, int parallelism, int partition,
               BlockStore& blocks, std::function<void()> on_room)
    : socket_(socket),
      most_queued_bytes_(blocks.working_bytes()),
      on_room_(std::move(on_room)),
      dealer_(plan, parallelism, partition, blocks,
              [&socket](StageId stage, int to, const PackedRecord& parcel) {
                return socket.Write({TaskReply::kParcel, static_cast<int64_t>(stage), to},
                                    parcel.pieces());
              }) {}

void Uplink::Send(const ReplyHeader& header, std::string body) {
  const uint64_t bytes = body.size();
  Enqueue(bytes, [header, body = std::move(body)](FrameSocket& socket) {
    return WriteWhole(socket, header, body);
  });
}

void Uplink::SendBlock(const Destination& to, Block block) {
  const uint64_t bytes = BytesOf(block);
  Enqueue(bytes,
          [this, to, block = std::move(block)](FrameSocket&) { return dealer_.Deal(to, block); });
}

void Uplink::SendProgress(const Destination& to, const TaskProgress& progress) {
  SendWith([this, to, progress](FrameSocket&) { return dealer_.Announce(to, progress); });
}

void Uplink::SendFailure(const absl::Status& failure) {
  SendWith([failure](FrameSocket&) { return failure; });
}

bool Uplink::is_behind() const {
  const absl::MutexLock lock(&mutex_);
  return queued_bytes_ > most_queued_bytes_;
}

void Uplink::Stop() {
  socket_.Shutdown();
  {
    const absl::MutexLock lock(&mutex_);
    is_stopped_ = true;
    queue_.clear();
  }
  if (thread_.joinable()) thread_.join();
}

void Uplink::Enqueue(uint64_t bytes, Writer writer) {
  const absl::MutexLock lock(&mutex_);
  if (is_stopped_) return;
  queued_bytes_ += queue_.emplace_back(Item{bytes + kItemBytes, std::move(writer)}).bytes;
}

void Uplink::WriteAll() {
  while (std::optional<Item> item = TakeNext()) {
    const absl::Status status = item->write(socket_);
    if (!status.ok()) WriteFailure(socket_, status);

    const absl::MutexLock lock(&mutex_);
    is_stopped_ |= !status.ok();
    const bool was_behind = queued_bytes_ > most_queued_bytes_;
    queued_bytes_ -= item->bytes;
    if (was_behind && queued_bytes_ <= most_queued_bytes_) on_room_();
  }
}

std::optional<Uplink::Item> Uplink::TakeNext() {
  const auto has_news = [this] { return is_stopped_ || !queue_.empty(); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&has_news));
  if (is_stopped_) return std::nullopt;
  Item item = std::move(queue_.front());
  queue_.pop_front();
  return item;
}

}  // namespace joist::internal
