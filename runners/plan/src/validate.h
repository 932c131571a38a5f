#pragma once

#include <absl/status/status.h>

#include "graph.h"

namespace joist::internal {

// Refuses a sorted graph that breaks a rule of the model. Later passes rely on these rules.
absl::Status ValidateGraph(const PlanGraph& graph);

}  // namespace joist::internal
