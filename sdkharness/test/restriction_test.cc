#include "joist/harness/restriction.h"

#include <limits>
#include <stdexcept>

#include "catch.h"

namespace joist {
namespace {

using test::HasText;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

TEST_CASE("a range is cut into parts of at most a size") {
  using Parts = std::vector<OffsetRange>;
  CHECK(OffsetRange{-2, 5}.SplitEvery(3) == Parts{{-2, 1}, {1, 4}, {4, 5}});
  CHECK(OffsetRange{0, 4}.SplitEvery(2) == Parts{{0, 2}, {2, 4}});
  CHECK(OffsetRange{kMost - 3, kMost}.SplitEvery(kMost) == Parts{{kMost - 3, kMost}});
  CHECK(OffsetRange{3, 3}.SplitEvery(2).empty());
  CHECK_THROWS_AS(OffsetRange().SplitEvery(0), std::invalid_argument);
}

TEST_CASE("claims may skip positions but not go back") {
  OffsetRangeTracker tracker({10, 20});
  CHECK_THROWS_WITH(tracker.TryClaim(9), HasText("claimed position 9"));
  CHECK(tracker.TryClaim(13));
  CHECK(tracker.completed() == 4);
  CHECK(tracker.remaining() == 6);
  CHECK_THROWS_WITH(tracker.TryClaim(13), HasText("the first that is left is 14"));
  CHECK_THROWS_WITH(tracker.CheckDone(), HasText("positions 14 to 19"));
}

TEST_CASE("a range is done after its last position or a refused claim") {
  OffsetRangeTracker tracker({10, 20});
  const int64_t position = GENERATE(19, 20, 99);
  CHECK(tracker.TryClaim(position) == (position == 19));
  CHECK_NOTHROW(tracker.CheckDone());
  CHECK(tracker.remaining() == 0);
  CHECK_FALSE(tracker.TrySplit(0));
}

TEST_CASE("a split shares out what is unclaimed") {
  OffsetRangeTracker tracker({10, 20});
  tracker.TryClaim(11);
  CHECK_FALSE(tracker.TrySplit(1));
  CHECK(tracker.TrySplit(0.5) == OffsetRange{16, 20});
  CHECK(tracker.restriction() == OffsetRange{10, 16});
  CHECK(tracker.TrySplit(0) == OffsetRange{12, 16});
  CHECK_NOTHROW(tracker.CheckDone());
  CHECK_FALSE(tracker.TryClaim(12));
}

TEST_CASE("only a checkpoint hands over a whole range") {
  OffsetRangeTracker tracker({10, 11});
  CHECK_FALSE(tracker.TrySplit(0.5));
  CHECK(tracker.TrySplit(0) == OffsetRange{10, 11});
}

TEST_CASE("the widest range splits without overflow") {
  OffsetRangeTracker tracker({-kMost - 1, kMost});
  const double fraction = GENERATE(0.25, 0.5, 0.75);
  const std::optional<OffsetRange> rest = tracker.TrySplit(fraction);
  REQUIRE(rest);
  CHECK(rest->begin == static_cast<int64_t>((2 * fraction - 1) * 0x1p63));
  CHECK(tracker.restriction().end == rest->begin);
}

}  // namespace
}  // namespace joist
