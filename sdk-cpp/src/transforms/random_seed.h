#pragma once

#include <cstdint>

namespace joist::internal {

// Makes RandomBits() repeatable on this thread, so that a test can be replayed.
void SeedRandomBits(uint64_t seed);

}  // namespace joist::internal
