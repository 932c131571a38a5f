#include "back_pressure.h"

namespace joist::internal {
namespace {

// What lies anywhere downstream of a stage.
struct Downstream {
  bool is_behind = false;
  bool is_blocked = false;
  bool awaits_this = false;
};

}  // namespace

std::vector<bool> FindCongestedStages(const Plan& plan, const std::vector<Backlog>& backlogs) {
  std::vector<Downstream> downstream(plan.stages.size());
  std::vector<bool> congested(plan.stages.size());
  for (StageId id = plan.stages.size(); id-- > 0;) {
    Downstream& own = downstream[id];
    for (const StageOutput& output : plan.stages[id].outputs) {
      for (const Destination& to : output.destinations) {
        const Downstream& next = downstream[to.stage];
        const Backlog backlog = backlogs[to.stage];
        own.awaits_this |= next.awaits_this;
        if (to.side_input) {
          own.awaits_this |= backlog == Backlog::kBlocked;
        } else {
          own.is_behind |= next.is_behind || backlog == Backlog::kInProgress;
          own.is_blocked |= next.is_blocked || backlog == Backlog::kBlocked;
        }
      }
    }
    congested[id] = own.is_behind || (own.is_blocked && !own.awaits_this);
  }
  return congested;
}

}  // namespace joist::internal
