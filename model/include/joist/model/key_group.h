// Which key group a key belongs to. Stored data depends on this, so it never changes.
#pragma once

#include <cstdint>
#include <string_view>

namespace joist::internal {

// XXH3's 64-bit hash, with seed 0, of the key in its nested encoding.
uint64_t HashKey(std::string_view encoded_key);

// The hash's upper half, scaled to [0, key_groups).
inline int KeyGroupOfHash(uint64_t hash, int key_groups) {
  return static_cast<int>((hash >> 32) * static_cast<uint64_t>(key_groups) >> 32);
}

inline int KeyGroupOf(std::string_view encoded_key, int key_groups) {
  return KeyGroupOfHash(HashKey(encoded_key), key_groups);
}

}  // namespace joist::internal
