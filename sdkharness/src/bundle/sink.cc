#include "bundle/sink.h"

namespace joist::internal {
namespace {

constexpr size_t kChunkBytes = size_t{512} << 10;

void CheckRoundTrips(const Batch& batch) {
  ByteWriter encoded;
  for (size_t i = 0; i < batch.size(); ++i) {
    encoded.Clear();
    batch.Encode(i, encoded);
    if (!batch.RoundTrips(i, encoded.view())) {
      throw HarnessError(
          "its coder does not round-trip: an element came back different from Decode. Make Decode "
          "read exactly what Encode writes");
    }
  }
}

}  // namespace

void Sink::Consume(const Batch& batch) {
  if (checks_coder_) CheckRoundTrips(batch);
  encoder_.Encode(batch, buffer_);
  if (buffer_.size() >= kChunkBytes) Send();
}

void Sink::Send() {
  if (!buffer_.empty()) step_.scope().channel->Send(step_.id(), buffer_.Release());
}

}  // namespace joist::internal
