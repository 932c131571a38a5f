// Two steps that take the place of a lifted combiner's first two, in an environment that lists
// kMergePacks as a capability. Between them travels kv(varint shard, pack).
#pragma once

#include "joist/model/urns.h"

namespace joist::internal::urn {

inline constexpr Urn kPrecombineIntoPacks = "joist:transform:precombine_into_packs:v1";
inline constexpr Urn kMergePacks = "joist:transform:merge_packs:v1";

// Any number of values of its one component, back to back. It is always behind a length prefix.
inline constexpr Urn kPackCoder = "joist:coder:pack:v1";

}  // namespace joist::internal::urn
