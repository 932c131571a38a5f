#pragma once

#include <vector>

#include "fusion/fusion.h"
#include "graph.h"
#include "joist/plan/plan.h"
#include "proto/program_writer.h"

namespace joist::internal {

// The plan that runs the connected `stages`, all but its rounds.
Plan Lower(const PlanGraph& graph, const std::vector<FusedStage>& stages,
           const ProgramWriter& writer);

}  // namespace joist::internal
