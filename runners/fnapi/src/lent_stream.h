// A server stream that threads other than its handler write to.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

namespace joist::internal {

// gRPC's stream lives only while its handler runs, so the handler lends it for that time. It can
// be lent once. Thread-safe.
template <typename Message, typename Incoming>
class LentStream {
 public:
  using Writer = grpc::ServerReaderWriter<Message, Incoming>;

  // False if a stream was lent before, or if it is too late for one.
  bool Lend(grpc::ServerContext& context, Writer& writer) {
    const absl::MutexLock lock(&mutex_);
    if (was_lent_ || is_sealed_) return false;
    was_lent_ = true;
    context_ = &context;
    writer_ = &writer;
    return true;
  }

  // For the handler, before it returns.
  void Reclaim() {
    const absl::MutexLock lock(&mutex_);
    SealLocked();
    mutex_.Await(absl::Condition(this, &LentStream::IsNotWriting));
    context_ = nullptr;
    writer_ = nullptr;
  }

  // Waits for the stream to be lent, and then for the peer to have room. False if it has ended.
  bool Write(const Message& message) {
    Writer* const writer = BeginWrite();
    if (writer == nullptr) return false;
    const bool is_written = writer->Write(message);
    const absl::MutexLock lock(&mutex_);
    is_writing_ = false;
    return is_written;
  }

  // Fails all writes, running or later. The call goes on unless a write was running.
  void Seal() {
    const absl::MutexLock lock(&mutex_);
    SealLocked();
  }

  // Ends the call with an error, which also wakes a handler that is reading.
  void Cancel() {
    const absl::MutexLock lock(&mutex_);
    is_sealed_ = true;
    if (context_ != nullptr) context_->TryCancel();
  }

  bool was_lent() const {
    const absl::MutexLock lock(&mutex_);
    return was_lent_;
  }

  bool has_ended() const {
    const absl::MutexLock lock(&mutex_);
    return is_sealed_ || (context_ != nullptr && context_->IsCancelled());
  }

 private:
  Writer* BeginWrite() {
    const absl::MutexLock lock(&mutex_, absl::Condition(this, &LentStream::IsReadyOrSealed));
    if (is_sealed_) return nullptr;
    is_writing_ = true;
    return writer_;
  }

  void SealLocked() {
    is_sealed_ = true;
    if (is_writing_) context_->TryCancel();
  }

  bool IsNotWriting() const { return !is_writing_; }
  bool IsReadyOrSealed() const { return is_sealed_ || (writer_ != nullptr && !is_writing_); }

  mutable absl::Mutex mutex_;
  grpc::ServerContext* context_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Writer* writer_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool was_lent_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_sealed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace joist::internal
