// All that a task says to its engine, in order, on a thread of its own.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <thread>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include "dealer.h"
#include "frames.h"
#include "parcel.h"

namespace joist::internal {

// No call waits for the engine. Thread-safe.
class Uplink {
 public:
  // Runs on the uplink's thread, where it may block.
  using Writer = absl::AnyInvocable<absl::Status(FrameSocket&)>;

  // Calls `on_room`, from its thread, when it is no longer behind.
  Uplink(FrameSocket& socket, const Plan& plan, int parallelism, int partition, BlockStore& blocks,
         std::function<void()> on_room);
  ~Uplink() { Stop(); }

  void Send(const ReplyHeader& header, std::string body = {});
  void SendBlock(const Destination& to, Block block);
  void SendProgress(const Destination& to, const TaskProgress& progress);
  void SendWith(Writer writer) { Enqueue(0, std::move(writer)); }

  // Nothing is sent after this, nor after a failure to send, which it reports in the same way.
  void SendFailure(const absl::Status& failure);

  // Whether so much waits for the engine that the task should produce no more.
  bool is_behind() const;

  // Closes the connection and drops what has not been sent. For the owner's thread.
  void Stop();

 private:
  struct Item {
    uint64_t bytes = 0;
    Writer write;
  };

  void Enqueue(uint64_t bytes, Writer writer);
  void WriteAll();
  std::optional<Item> TakeNext();

  FrameSocket& socket_;
  const uint64_t most_queued_bytes_;
  const std::function<void()> on_room_;
  Dealer dealer_;  // Only the thread uses it.

  mutable absl::Mutex mutex_;
  std::deque<Item> queue_ ABSL_GUARDED_BY(mutex_);
  uint64_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_stopped_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_{&Uplink::WriteAll, this};
};

// Tells the engine why a task cannot go on, and whether another node might do better.
void WriteFailure(FrameSocket& socket, const absl::Status& failure);

}  // namespace joist::internal
