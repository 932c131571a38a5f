#include "joist/model/key_group.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace joist::internal {

uint64_t HashKey(std::string_view encoded_key) {
  return XXH3_64bits(encoded_key.data(), encoded_key.size());
}

}  // namespace joist::internal
