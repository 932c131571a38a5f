// Random histories, played on the real grouping and on a naive model that keeps every element.
#include <algorithm>
#include <utility>
#include <vector>

#include "catch.h"
#include "keyed/dice.h"
#include "keyed/grouping_rig.h"
#include "keyed/naive_grouping.h"

namespace joist::internal::keyed_test {
namespace {

TEST_CASE("any trigger on any windows yields the panes of a naive model") {
  const int seed = GENERATE(range(0, 600));
  CAPTURE(seed);
  Dice dice(seed);
  const Windowing windowing = dice.RandomWindowing();
  GroupingRig rig(windowing);
  rig.should_discard = [&] { return dice.Below(5) == 0; };
  NaiveGrouping model(windowing);

  int64_t watermark = 100;
  int64_t now = 0;
  for (int bundle = 0; bundle <= 30; ++bundle) {
    CAPTURE(bundle);
    if (dice.Below(3) == 0) watermark += dice.Below(12);
    if (bundle == 30) watermark = Timestamp::Max().millis();
    now += dice.Below(4);
    std::vector<Element> input(bundle == 30 ? 0 : dice.Below(6));
    for (Element& element : input) element = dice.RandomElement(windowing, watermark);

    rig.SetWatermark(At(watermark));
    rig.SetClock(At(now));
    model.RunBundle(input, At(watermark), rig.output_watermark(), At(now));
    rig.Send(input);

    std::sort(model.panes.begin(), model.panes.end());
    REQUIRE(rig.TakePanes() == std::exchange(model.panes, {}));
  }
  CHECK(rig.dropped_late() == model.dropped);
  CHECK(rig.output_watermark() == Timestamp::Max());
  CHECK(rig.IsStoreEmpty());
}

}  // namespace
}  // namespace joist::internal::keyed_test
