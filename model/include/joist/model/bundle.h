// What a runner and a harness say to each other about one bundle, as plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/model/metrics.h"
#include "joist/model/time.h"

namespace joist::internal {

struct TimerEndpoint {
  std::string transform_id;
  std::string family_id;
};

// User code that one harness runs as a unit.
struct SdkProgram {
  std::string id;  // Unique within its plan.
  std::string environment_id;

  // A serialized ProcessBundleDescriptor, whose id and endpoints are left for the worker's
  // connection to fill in. Transforms keep the ids that they have in the user's pipeline.
  std::string descriptor;

  std::string source_id;
  std::vector<std::string> sink_ids;
  std::vector<TimerEndpoint> timers;
};

// Whole windowed values for the source, or whole timers for one of the program's timer endpoints.
struct InputChunk {
  std::optional<size_t> timer_endpoint;
  std::string bytes;
  int64_t count = 0;
};

struct StateRequest {
  enum class Operation : uint8_t { kGet, kAppend, kClear };
  enum class Kind : uint8_t {
    kIterableRest,  // The rest of a state-backed iterable. `key` is its token.
    kSideIterable,
    kSideMultimap,
    kSideMultimapKeys,
    kSideMultimapEntries,
    kBag,
    kMultimap,
    kMultimapKeys,
    kMultimapEntries,
    kOrderedList,
  };

  Operation operation = Operation::kGet;
  Kind kind = Kind::kBag;
  std::string transform_id;
  std::string name;  // Of the side input or the state cell.
  std::string window;
  std::string key;
  std::string map_key;
  int64_t range_start = 0;  // An ordered list's sort keys [range_start, range_end).
  int64_t range_end = 0;
  std::string continuation;
  std::string data;  // To append.
};

// Whole elements. An empty `continuation` ends the read.
struct StatePage {
  std::string data;
  std::string continuation;
};

// Promises a harness that what it cached under the same token is still right.
struct CacheToken {
  std::string transform_id;  // These two are empty for user state.
  std::string side_input_id;
  std::string token;
};

// An input of a splittable DoFn: one windowed value, in the coders of the program's source.
struct Residual {
  std::string element;
  Timestamp watermark = Timestamp::Min();
  Duration delay{0};
};

// Indexes count the windowed values sent to the source, from 0. Those between the two indexes
// are replaced by `primaries` and `residuals`.
struct BundleSplit {
  int64_t last_primary = 0;
  int64_t first_residual = 0;
  std::vector<std::string> primaries;
  std::vector<Residual> residuals;
};

struct BundleResult {
  std::vector<Residual> residuals;
  MetricSet metrics;
  bool needs_finalization = false;
};

// The runner's end of one attempt's streams. An error from any method fails the attempt with that
// same status. NextInput() is called from one thread. The other methods come from the transport's
// threads, alongside it and each other, but never twice at once for the same method.
class BundleIo {
 public:
  virtual ~BundleIo() = default;

  virtual std::vector<CacheToken> CacheTokens() const { return {}; }

  // Returns nothing after the last chunk.
  virtual absl::StatusOr<std::optional<InputChunk>> NextInput() = 0;

  // `sink` and `endpoint` index the program's lists.
  virtual absl::Status OnOutput(size_t sink, std::string_view values) = 0;
  virtual absl::Status OnTimers(size_t endpoint, std::string_view timers) = 0;

  virtual absl::StatusOr<StatePage> OnState(const StateRequest& request) = 0;
};

}  // namespace joist::internal
