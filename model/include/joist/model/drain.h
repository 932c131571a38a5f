// How a runner asks an SDK to bring a splittable DoFn to an end.
#pragma once

#include "joist/model/urns.h"

namespace joist::internal::urn {

// A step before the process step, from each sized restriction to at most one that is finite. An
// environment that has it lists it as a capability.
inline constexpr Urn kTruncateSized = "beam:transform:sdf_truncate_sized_restrictions:v1";

}  // namespace joist::internal::urn
