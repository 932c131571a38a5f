#pragma once

#include <absl/status/status.h>

#include "graph.h"

namespace joist::internal {

// Refuses a sorted graph that breaks a rule of the model. Later passes rely on these rules.
// With `sources_may_end`, what is unbounded may be grouped in the global window, to await its end.
absl::Status ValidateGraph(const PlanGraph& graph, bool sources_may_end);

}  // namespace joist::internal
