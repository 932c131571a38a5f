// Each watermark policy, seen by whether a window fires while its source is still running.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "catch.h"
#include "engines.h"
#include "joist/transforms/create.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/window_into.h"

namespace joist {
namespace {

using std::chrono::seconds;
using Entry = std::pair<int64_t, int64_t>;

enum class Policy : uint8_t { kManual, kMonotonic, kBoundedDisorder, kWallClock, kIdleTimeout };

// The embedded harness runs in this process.
std::atomic<int64_t> last_fired_second = 0;
std::atomic<int> vain_polls = 0;
std::atomic<int> polls_left = 0;

constexpr int kMostVainPolls = 1000;

// Emits at each of the seconds 0 to 9 after 1970. Then it has nothing, but ends only once the
// window of `awaited_second` has fired and a few more polls have passed.
struct TenThenQuiet {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) { return {0, 11}; }

  WatermarkPolicy Watermark() const {
    if (policy == Policy::kManual) return WatermarkPolicy::Manual();
    if (policy == Policy::kMonotonic) return WatermarkPolicy::Monotonic();
    if (policy == Policy::kBoundedDisorder) return WatermarkPolicy::BoundedDisorder(seconds(3));
    if (policy == Policy::kWallClock) return WatermarkPolicy::WallClock();
    return WatermarkPolicy::Monotonic().WithIdleTimeout(Duration(20));
  }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                       WatermarkEstimator& watermark, Emitter<Entry>& emit) const {
    for (int64_t second = tracker.restriction().begin; second < 10; ++second) {
      if (!tracker.TryClaim(second)) return Continuation::Stop();
      emit.At(Timestamp() + seconds(second), {0, second});
    }
    if (policy == Policy::kManual) watermark.Advance(Timestamp() + seconds(4));
    if (last_fired_second < awaited_second && ++vain_polls > kMostVainPolls) {
      throw std::runtime_error("the watermark stayed behind");
    }
    if (last_fired_second < awaited_second || --polls_left > 0) {
      return Continuation::Resume(Duration(5));
    }
    if (last_fired_second > awaited_second) throw std::runtime_error("the watermark ran ahead");
    tracker.TryClaim(int64_t{10});
    return Continuation::Stop();
  }

  Policy policy = Policy::kManual;
  int64_t awaited_second = 0;
};

struct NoteFiring {
  void Process(const std::pair<int64_t, Iterable<int64_t>>& group) const {
    last_fired_second = std::max<int64_t>(last_fired_second, *group.second.begin());
  }
};

TEST_CASE("a source that falls quiet lets the windows fire that its watermark policy allows") {
  const auto [policy, last_second] = GENERATE(table<Policy, int64_t>({
      {Policy::kManual, 3},
      {Policy::kMonotonic, 8},
      {Policy::kBoundedDisorder, 5},
      {Policy::kWallClock, 9},
      {Policy::kIdleTimeout, 9},
  }));
  last_fired_second = 0;
  vain_polls = 0;
  polls_left = 5;
  const Pipeline pipeline({.parallelism = 1});

  pipeline | Impulse() | ParDo(TenThenQuiet{policy, last_second}) |
      WindowInto(FixedWindows{seconds(1)}) | GroupByKey() | ParDo(NoteFiring());

  test::CheckSucceeds(pipeline);
  CHECK(polls_left == 0);
}

}  // namespace
}  // namespace joist
