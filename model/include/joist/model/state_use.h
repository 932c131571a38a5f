// Whose user state an attempt may read and write.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace joist::internal {

// Whether a harness's cache is still right depends on which worker ran what, and a transaction
// does not know its worker. So it gives this as its CacheToken for user state, and the worker puts
// a real token in its place.
struct StateUse {
  std::string Encode() const;

  // Requires a result of Encode().
  static StateUse Decode(std::string_view bytes);

  int64_t bundle = 0;  // Unique within its stage, and the same in each attempt.
  std::vector<int> key_groups;
};

}  // namespace joist::internal
