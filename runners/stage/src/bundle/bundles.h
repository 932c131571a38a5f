// The two kinds of bundle that kernels hand out.
#pragma once

#include <memory>

#include "bundle/feed.h"
#include "joist/stage/transaction.h"
#include "side/side_view.h"
#include "stage_context.h"

namespace joist::internal {

// Passes what a feed yields to the stage's program or, if there is none, to its outputs.
std::shared_ptr<Bundle> MakeFeedBundle(BundleId id, std::shared_ptr<const StageContext> context,
                                       SideViews sides, FeedFactory make_feed);

std::shared_ptr<Bundle> MakeChoreBundle(BundleId id, Chore chore);

}  // namespace joist::internal
