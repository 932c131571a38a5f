// Passes that replace transforms by others. Each takes a valid, sorted graph and leaves it so.
#pragma once

#include <functional>
#include <string>

#include <absl/status/status.h>

#include "graph.h"

namespace joist::internal {

// Makes each splittable DoFn three steps: pair with a restriction, split, and process. The last
// keeps the user's id and name.
void ExpandSplittables(PlanGraph& graph);

// Gives each grouping of changes its rules. It waits for late data as long as any that feeds it,
// so that it drops none of their retractions.
absl::Status PlanRetractions(PlanGraph& graph);

// Combines values before they are shuffled, wherever that leaves the result unchanged. In the
// environments that `can_pack` accepts, the accumulators of whole windows travel in packs.
void LiftCombiners(PlanGraph& graph, const std::function<bool(const std::string&)>& can_pack);

// The runner moves bytes and cannot encode. This gives the output of each of its steps the coder
// that those bytes are in, and has an SDK encode them again where a reader expects another.
absl::Status AlignCoders(PlanGraph& graph);

}  // namespace joist::internal
