#pragma once

#include "digest.h"
#include "events.h"

namespace joist::nexmark {

inline constexpr int kQueries = 13;

// What a query must give, from plain loops on one thread. Requires a query in [0, kQueries).
Digest ComputeNaively(int query, const Generator& generator);

}  // namespace joist::nexmark
