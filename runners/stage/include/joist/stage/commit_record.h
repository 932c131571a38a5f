// The only way in which a stage makes progress.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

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
  friend bool operator==(const KeyGroupSchedule&, const KeyGroupSchedule&) = default;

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

// The windowed values [begin, end) of a page or, if the page has no data, of the groups that a
// key group of bounded input yields. Either sequence is the same each time that it is read.
struct Slice {
  // The end of a key group that has not been read yet.
  static constexpr int64_t kOpenEnd = std::numeric_limits<int64_t>::max();

  int64_t count() const { return end - begin; }

  Page page;
  int64_t page_values = 0;  // How many the whole page has.
  int key_group = 0;
  int64_t begin = 0;
  int64_t end = 0;
  uint64_t bytes = 0;  // An estimate, for sizing bundles.
  Timestamp hold;      // The watermark may not pass this until the slice is consumed.

  // Its place in the kernel's books, which its own slices share. 0 until it has one.
  uint64_t serial = 0;
};

// Input that a bundle hands back, for another bundle to take after the delay.
struct DeferredSlice {
  Slice slice;
  Duration delay{0};
};

// The window of a side input that some main input reads.
struct MappedWindow {
  size_t side_input = 0;
  std::string window;
  Timestamp max_timestamp;
};

// Main input that may run once all of `windows` are ready.
struct WaitingBlock {
  Block block;
  std::vector<MappedWindow> windows;
  Timestamp main_end = Timestamp::Min();  // The last instant of the block's latest window.
};

// All that one window of a side input holds, sorted so that a key is found in one or two reads.
struct SideWindow {
  std::string window;
  std::vector<Page> pages;
  std::vector<std::string> first_keys;  // Where each page starts in the order.
};

// The effects of one successful attempt, or of one split. Applied whole or not at all.
struct CommitRecord {
  BundleId bundle = 0;
  std::vector<OutputBlock> outputs;
  std::vector<KeyGroupDelta> deltas;
  MetricSet metrics;

  std::vector<Slice> consumed;
  std::vector<DeferredSlice> residuals;

  // Set by a split, after which the bundle goes on with only this input.
  std::optional<std::vector<Slice>> primary;

  // The results of the bundles that prepare for side inputs.
  std::vector<WaitingBlock> waiting;
  std::vector<SideWindow> side_windows;
};

// Stored data is written as its id, so whoever keeps the record must keep that data too.
std::string EncodeCommitRecord(const CommitRecord& record);

// Returns null for an id that it does not know.
using PartsResolver = std::function<std::shared_ptr<const StoredParts>(uint64_t id)>;

absl::StatusOr<CommitRecord> DecodeCommitRecord(std::string_view bytes,
                                                const PartsResolver& resolve);

}  // namespace joist::internal
