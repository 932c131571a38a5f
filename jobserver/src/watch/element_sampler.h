// Keeps a few of the elements that leave a stage, once somebody has asked for them.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "joist/model/time.h"
#include "joist/plan/plan.h"

namespace joist::internal {

struct SampledElement {
  Timestamp timestamp;
  size_t size = 0;
  std::string bytes;  // Encoded. Empty if that would be longer than kMaxElementBytes.
};

struct SampledOutput {
  std::string collection;
  CoderSpec coder;
  std::vector<SampledElement> elements;
};

// Samples one stage at a time. Thread-safe.
class ElementSampler {
 public:
  static constexpr size_t kElementsPerOutput = 10;
  static constexpr size_t kMaxElementBytes = size_t{16} << 10;

  // Forgets all samples, and takes the next elements of each of this stage's outputs.
  void Request(StageId stage);

  // `values` are whole windowed values. Costs one load unless the stage is being sampled.
  void Offer(StageId stage, const StageOutput& output, std::string_view values);

  std::vector<SampledOutput> SamplesOf(StageId stage) const;

 private:
  static constexpr StageId kNoStage = static_cast<StageId>(-1);

  mutable absl::Mutex mutex_;
  std::atomic<StageId> stage_ = kNoStage;                                 // Changes under mutex_.
  std::map<std::string, SampledOutput> samples_ ABSL_GUARDED_BY(mutex_);  // By collection.
};

}  // namespace joist::internal
