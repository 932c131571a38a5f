// How retractions travel. They are Joist's own addition to the portable model.
//
// A change is kv(V, bool): a value, and whether it is retracted rather than added.
#pragma once

#include "joist/model/urns.h"

namespace joist::internal::urn {

// A step of the runner, from kv(K, change) to kv(K, iterable(change)). It nets out the changes of
// each key and window. A pane holds all the values that are left, and is never empty. It is taken
// back by a copy of itself in which each value is marked as retracted. Bounded input must hold no
// retractions, and yields none.
inline constexpr Urn kGroupChanges = "joist:transform:group_changes:v1";

// Of a pipeline that has such a step, so that other runners refuse it.
inline constexpr Urn kRequiresRetractions = "joist:requirement:retractions:v1";

}  // namespace joist::internal::urn
