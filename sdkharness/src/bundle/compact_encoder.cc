#include "bundle/compact_encoder.h"

#include <algorithm>
#include <utility>

#include "joist/model/key_group.h"

namespace joist::internal {
namespace {

// A key group that has had more than this in one chunk gives its memory back.
constexpr size_t kKeptBytes = size_t{32} << 10;

ValueLayout KeyLayoutOf(const CoderSpec& element) {
  if (element.urn != urn::kKvCoder) throw HarnessError("the runner asked for keys that it lacks");
  return ValueOrThrow(ValueLayout::For(element.components.at(0)));
}

}  // namespace

CompactEncoder::CompactEncoder(WindowedEncoder& encoder, const ValueCoders& wire, int key_groups)
    : encoder_(encoder),
      key_layout_(KeyLayoutOf(wire.element)),
      groups_(static_cast<size_t>(key_groups)) {}

// Each step has a pass of its own: reading bytes that were only just written stalls the processor.
void CompactEncoder::EncodeAndRoute(const Batch& batch) {
  elements_.Clear();
  routed_.resize(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    encoder_.PutElement(batch, i, elements_);
    routed_[i].end = elements_.size();
  }
  const auto key_groups = static_cast<int>(groups_.size());
  const char* const bytes = elements_.view().data();
  size_t begin = 0;
  for (Element& element : routed_) {
    ByteReader in({bytes + begin, element.end - begin});
    element.group = &groups_[KeyGroupOf(key_layout_.Read(in), key_groups)];
    __builtin_prefetch(element.group->values.view().end(), /*rw=*/1);
    begin = element.end;
  }
}

void CompactEncoder::Add(const Batch& batch) {
  EncodeAndRoute(batch);
  const char* const bytes = elements_.view().data();
  for (BatchCursor run = batch.cursor(); run.Next();) {
    min_timestamp_ = std::min(min_timestamp_, run.info().timestamp);
    header_.Clear();
    encoder_.PutHeader(run, header_);
    headers_.Set(header_.view());
    size_t begin = run.begin() == 0 ? 0 : routed_[run.begin() - 1].end;
    for (size_t i = run.begin(); i < run.end(); ++i) {
      const auto [end, group] = routed_[i];
      const size_t size_before = group->values.size();
      headers_.PutValue({bytes + begin, end - begin}, *group);
      bytes_ += group->values.size() - size_before;
      begin = end;
    }
  }
}

std::string CompactEncoder::Take() {
  if (std::exchange(bytes_, 0) == 0) return {};
  CompactChunk chunk{.key_groups = static_cast<int>(groups_.size()),
                     .min_timestamp = std::exchange(min_timestamp_, Timestamp::Max())};
  for (int i = 0; i < chunk.key_groups; ++i) {
    if (groups_[i].count > 0)
      chunk.parts.push_back({i, groups_[i].count, groups_[i].values.view()});
  }
  ByteWriter out;
  chunk.Write(out);
  for (OpenPart& group : groups_) {
    if (group.values.size() > kKeptBytes) group.values.Release();
    group.values.Clear();
    group.count = 0;
    group.last_header = 0;
  }
  return out.Release();
}

}  // namespace joist::internal
