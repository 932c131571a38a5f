#include "watch/element_sampler.h"

#include "joist/model/layout.h"

namespace joist::internal {

void ElementSampler::Request(StageId stage) {
  const absl::MutexLock lock(&mutex_);
  samples_.clear();
  stage_ = stage;
}

void ElementSampler::Offer(StageId stage, const StageOutput& output, std::string_view values) {
  if (stage != stage_) return;
  const absl::MutexLock lock(&mutex_);
  if (stage != stage_) return;
  SampledOutput& sample = samples_[output.collection];
  if (sample.elements.size() == kElementsPerOutput) return;
  const absl::StatusOr<WindowedValueLayout> layout = WindowedValueLayout::For(output.coders);
  if (!layout.ok()) return;

  sample.collection = output.collection;
  sample.coder = output.coders.element;
  WindowedValueView value;
  for (ByteReader in(values); !in.done() && sample.elements.size() < kElementsPerOutput;) {
    layout->Read(in, value);
    if (!in.ok()) return;
    const size_t size = value.element.size();
    sample.elements.push_back(
        {value.timestamp, size, size > kMaxElementBytes ? "" : std::string(value.element)});
  }
}

std::vector<SampledOutput> ElementSampler::SamplesOf(StageId stage) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<SampledOutput> outputs;
  if (stage != stage_) return outputs;
  for (const auto& [collection, sample] : samples_) outputs.push_back(sample);
  return outputs;
}

}  // namespace joist::internal
