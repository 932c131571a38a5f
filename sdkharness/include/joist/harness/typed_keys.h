// Keys of a C++ type, as a KeyTable holds them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/harness/column.h"
#include "joist/harness/key_table.h"
#include "joist/model/coder.h"

namespace joist::internal {

// Converts between a K, its encoding and a PackedKey. A PackedKey lasts until Clear().
template <typename K>
class TypedKeys {
 public:
  struct Probe {
    PackedKey key;
    uint64_t hash = 0;
  };

  // How many lookups ahead a table is prefetched.
  static constexpr size_t kLookahead = 24;

  // The keys of a column's first `count` pairs, and after them kLookahead more of any value.
  template <typename V>
  const Probe* PackAll(const Column<std::pair<K, V>>& column, size_t count) {
    if (probes_.size() < count + kLookahead) probes_.resize(count + kLookahead);
    Probe* const probes = probes_.data();
    for (size_t i = 0; i < count; ++i) {
      const PackedKey key = Pack<kHasTextView<std::pair<K, V>>>(column.ViewAt(i).first);
      probes[i] = {key, key.Hash()};
    }
    return probes;
  }

  // The result may refer to `key`.
  auto Unpack(const PackedKey& key) const {
    if constexpr (kIsNumber) {
      return static_cast<K>(key.low);
    } else if constexpr (kIsText) {
      return packer_.Unpack(key);
    } else {
      ByteReader in(packer_.Unpack(key));
      return joist::Decode<K>(in);
    }
  }

  void Encode(const PackedKey& key, ByteWriter& out) const {
    if constexpr (kIsNumber || kIsText) {
      Codec<K>::Encode(Unpack(key), out);
    } else {
      out.PutRaw(packer_.Unpack(key));
    }
  }

  PackedKey Decode(ByteReader& in) {
    if constexpr (kIsNumber) {
      return Pack<false>(joist::Decode<K>(in));
    } else if constexpr (kIsText) {
      return packer_.Pack(in.GetBytes());
    } else {
      const char* const start = in.position();
      joist::Decode<K>(in);
      return packer_.Pack(in.Since(start));
    }
  }

  size_t bytes() const { return kIsNumber ? 0 : packer_.bytes(); }
  void Clear() { packer_.Clear(); }

 private:
  static constexpr bool kIsNumber = std::is_integral_v<K>;
  static constexpr bool kIsText = std::is_same_v<K, std::string>;

  template <bool kIsPadded, typename KeyView>
  PackedKey Pack(const KeyView& key) {
    if constexpr (kIsNumber) {
      return {static_cast<uint64_t>(key), 1};
    } else if constexpr (kIsPadded) {
      return packer_.PackPadded(key);
    } else if constexpr (kIsText) {
      return packer_.Pack(key);
    } else {
      encoded_.Clear();
      joist::Encode(key, encoded_);
      return packer_.Pack(encoded_.view());
    }
  }

  KeyPacker packer_;
  ByteWriter encoded_;
  std::vector<Probe> probes_;
};

}  // namespace joist::internal
