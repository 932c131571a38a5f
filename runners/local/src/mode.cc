#include "joist/local/mode.h"

#include <algorithm>
#include <vector>

#include "joist/model/format.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// Such a grouping gives the same single pane however it is run. One pass cannot apply retractions.
bool FiresOnlyAtTheEnd(const Stage& grouping) {
  return grouping.input.window.urn == urn::kGlobalWindowCoder &&
         grouping.windowing.trigger.kind == Trigger::Kind::kDefault &&
         grouping.windowing.accumulation != Windowing::Accumulation::kRetracting;
}

}  // namespace

Mode DefaultMode(const Plan& plan) {
  const bool is_bounded =
      std::all_of(plan.stages.begin(), plan.stages.end(), [](const Stage& stage) {
        return stage.is_bounded && stage.kind != Stage::Kind::kTestStream;
      });
  return is_bounded ? Mode::kBatch : Mode::kStreaming;
}

absl::Status CheckMode(const Plan& plan, Mode mode) {
  if (mode != Mode::kBatch) return absl::OkStatus();

  // What reads a TestStream counts as unbounded, but ends with the script.
  std::vector<bool> is_scripted(plan.stages.size());
  for (const Stage& stage : plan.stages) {
    if (stage.kind == Stage::Kind::kTestStream || is_scripted[stage.id]) {
      for (const StageOutput& output : stage.outputs) {
        for (const Destination& to : output.destinations) {
          if (!to.side_input) is_scripted[to.stage] = true;
        }
      }
    } else if (IsUnboundedSource(stage)) {
      return absl::InvalidArgumentError(
          Format("'{}' is an unbounded source, so --mode batch might wait for ever for its end. "
                 "Pass --mode streaming or micro-batch, or read a bounded source.",
                 stage.name));
    }
  }
  return absl::OkStatus();
}

Plan AdaptToMode(Plan plan, Mode mode) {
  for (Stage& stage : plan.stages) {
    if (mode == Mode::kBatch) {
      stage.is_bounded = true;
      for (SideInput& side : stage.side_inputs) side.is_bounded = true;
    } else if (stage.kind == Stage::Kind::kGrouping && !FiresOnlyAtTheEnd(stage)) {
      stage.is_bounded = false;
    }
  }
  return plan;
}

}  // namespace joist::internal
