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

Sink::Sink(Step& step, const CoderSpec& native, bool checks_coder)
    : step_(step), encoder_(step.spec().coders, native), checks_coder_(checks_coder) {
  const StepSpec& spec = step.spec();
  if (spec.key_groups > 0) compact_.emplace(encoder_, spec.coders, spec.key_groups);
}

void Sink::Consume(const Batch& batch) {
  if (checks_coder_) CheckRoundTrips(batch);
  compact_ ? compact_->Add(batch) : encoder_.Encode(batch, buffer_);
  if ((compact_ ? compact_->bytes() : buffer_.size()) >= kChunkBytes) Send();
}

void Sink::Send() {
  std::string chunk = compact_ ? compact_->Take() : buffer_.Release();
  if (!chunk.empty()) step_.scope().channel->Send(step_.id(), std::move(chunk));
}

}  // namespace joist::internal
