// The only way in which a stage makes progress.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/bundle.h"
#include "joist/model/metrics.h"
#include "joist/model/time.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"
#include "joist/stage/ordered_store.h"

namespace joist::internal {

using BundleId = int64_t;  // Unique within its stage.

// When a key group next needs a bundle even if no input arrives, and what it holds back.
struct KeyGroupSchedule {
  Timestamp event_time = Timestamp::Max();       // Due once the input watermark is above this.
  Timestamp processing_time = Timestamp::Max();  // Due once the clock has reached this.
  Timestamp hold = Timestamp::Max();             // The output watermark may not pass this.
};

// Timers and holds are part of the writes. The schedule sums up the key group after them.
struct KeyGroupDelta {
  int key_group = 0;
  std::vector<StoreWrite> writes;
  KeyGroupSchedule schedule;
};

struct OutputBlock {
  Destination destination;
  Block block;
};

// The effects of one successful attempt, or of one split. Applied whole or not at all.
struct CommitRecord {
  BundleId bundle = 0;
  std::vector<OutputBlock> outputs;
  std::vector<KeyGroupDelta> deltas;
  MetricSet metrics;
};

}  // namespace joist::internal
