#include "joist/internal/random.h"

#include <random>

#include <absl/random/random.h>

#include "transforms/random_seed.h"

namespace joist::internal {
namespace {

std::mt19937_64& Generator() {
  thread_local std::mt19937_64 generator(absl::Uniform<uint64_t>(absl::BitGen()));
  return generator;
}

}  // namespace

uint64_t RandomBits() { return Generator()(); }

void SeedRandomBits(uint64_t seed) { Generator().seed(seed); }

}  // namespace joist::internal
