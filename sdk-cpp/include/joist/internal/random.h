#pragma once

#include <cstdint>

namespace joist::internal {

// From a generator that each thread seeds for itself, so no two workers draw alike.
uint64_t RandomBits();

}  // namespace joist::internal
