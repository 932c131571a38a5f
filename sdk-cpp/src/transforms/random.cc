#include "joist/internal/random.h"

#include <absl/random/random.h>

namespace joist::internal {

uint64_t RandomBits() {
  thread_local absl::InsecureBitGen generator;
  return absl::Uniform<uint64_t>(generator);
}

}  // namespace joist::internal
