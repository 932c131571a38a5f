// Turns the watermarks of outputs into those of the inputs that they feed.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "joist/model/time.h"
#include "joist/plan/plan.h"

namespace joist::internal {

// An input's watermark is the least of all that feed it. The plan must outlive the router.
class WatermarkRouter {
 public:
  struct Advance {
    Destination destination;
    Timestamp watermark;
  };

  explicit WatermarkRouter(const Plan& plan);

  // The inputs that nothing feeds, which are complete from the start.
  std::vector<Destination> UnfedInputs() const;

  // Returns the inputs whose watermark moves as a result.
  std::vector<Advance> AdvanceOutput(StageId stage, size_t output, Timestamp watermark);

  // The least of the stage's output watermarks or, if it has no output, that of its main input.
  Timestamp OutputWatermark(StageId stage) const;

  // Whether nothing more will reach the stage's main input; or any of its inputs.
  bool HasMainInputEnded(StageId stage) const { return HasEnded(stages_[stage].main_input); }
  bool HaveAllInputsEnded(StageId stage) const;

 private:
  using Feeds = std::multiset<Timestamp>;  // One watermark for each edge into an input.

  struct StageWatermarks {
    std::vector<Timestamp> outputs;
    Feeds main_input;
    std::vector<Feeds> side_inputs;
  };

  static bool HasEnded(const Feeds& feeds) {
    return feeds.empty() || *feeds.begin() == Timestamp::Max();
  }

  Feeds& FeedsOf(const Destination& destination);

  const Plan& plan_;
  std::vector<StageWatermarks> stages_;
};

}  // namespace joist::internal
