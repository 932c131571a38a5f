// The order of work in micro-batch mode.
#pragma once

#include <optional>
#include <vector>

#include "joist/model/time.h"
#include "stage_graph.h"

namespace joist::internal {

// Gives one stage at a time all of the job's slots, from the first stage to the last and then
// again. A turn ends when the stage has used up its input. Sources and timers can make work without
// end, so they start bundles only early in a turn.
class Rounds {
 public:
  Rounds(const Plan& plan, const StageGraph& graph) : plan_(plan), graph_(graph) {}

  // Which of `ready`, in ascending order, may start a bundle. `is_busy` says that some still run.
  std::optional<StageId> Next(const std::vector<StageId>& ready, bool is_busy, Timestamp now) const;

  void OnBundleStart(StageId stage, Timestamp now);

 private:
  bool CanGoOn(Timestamp now) const;

  const Plan& plan_;
  const StageGraph& graph_;
  std::optional<StageId> current_;
  Timestamp turn_start_;
};

}  // namespace joist::internal
