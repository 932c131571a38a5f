// Accumulators cross a shuffle in packs, so that the runner handles one value for hundreds of keys.
// A pack is encoded keys, each followed by its accumulator. The runner groups packs by shard, which
// comes from HashKey() and so never changes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/harness/accumulators.h"
#include "joist/harness/emitter.h"
#include "joist/harness/iterable.h"
#include "joist/harness/typed_keys.h"
#include "joist/model/key_group.h"

namespace joist::internal {

using ShardPack = std::pair<int, Bytes>;

// Sorts accumulators into packs, and emits those.
class PackWriter {
 public:
  explicit PackWriter(int shards);
  ~PackWriter();

  Outlet& outlet();

  // The windows of the accumulators that follow, as Batch::SetWindowRule() has them.
  void Start(const ElementInfo& info, const WindowRule* rule);

  // Adds a key, and returns where to write its accumulator.
  ByteWriter& Add(std::string_view encoded_key);

  // Emits all that was added since Start().
  void Finish();

  void Flush();

 private:
  void Emit(int shard);

  std::vector<ByteWriter> packs_;  // By shard.
  std::vector<int> started_;       // The shards whose packs are not empty.
  std::unique_ptr<Output<ShardPack>> output_;
};

// Merges the accumulators of each key in the packs of one shard and window.
template <typename K, typename Fn>
class PackMerger {
 public:
  using Accumulator = AccumulatorOf<Fn>;

  // Keys that take more than `max_bytes` are merged in several passes over the packs.
  explicit PackMerger(size_t max_bytes = size_t{128} << 20) : max_bytes_(max_bytes) {}

  // Calls emit(key, accumulator) once for each key.
  template <typename Emit>
  void Merge(const Fn& fn, const Iterable<Bytes>& packs, const Emit& emit) {
    std::vector<Share> shares(1);
    while (!shares.empty()) {
      const Share share = shares.back();
      shares.pop_back();
      if (TryToFill(fn, packs, share)) {
        table_.ForEach([&](const PackedKey& key, Accumulator& merged) {
          emit(keys_.Unpack(key), std::move(merged));
        });
      } else {
        shares.push_back(share.Half(0));
        shares.push_back(share.Half(1));
      }
      table_.Clear();
      keys_.Clear();
    }
  }

 private:
  // The keys whose hashes end in `bits`. The hash's upper half has chosen the shard.
  struct Share {
    bool Has(std::string_view key) const { return mask == 0 || (HashKey(key) & mask) == bits; }
    bool can_halve() const { return mask >> 31 == 0; }
    Share Half(uint64_t bit) const { return {2 * mask + 1, bits + bit * (mask + 1)}; }

    uint64_t mask = 0;
    uint64_t bits = 0;
  };

  bool TryToFill(const Fn& fn, const Iterable<Bytes>& packs, const Share& share) {
    OwnedBytes owned;
    for (const Bytes& pack : packs) {
      ByteReader in(pack.data);
      while (!in.done()) AddNext(fn, in, share, owned);
      if (!in.ok()) throw HarnessError("an accumulator could not be decoded: check its coder");
      const size_t bytes = table_.used_bytes() + keys_.bytes() + owned.bytes();
      if (bytes > max_bytes_ && table_.size() > 1 && share.can_halve()) return false;
    }
    return true;
  }

  void AddNext(const Fn& fn, ByteReader& in, const Share& share, OwnedBytes& owned) {
    const char* const start = in.position();
    if (share.mask != 0) [[unlikely]] {
      ByteReader ahead = in;
      joist::Decode<K>(ahead);
      if (!share.Has(ahead.Since(start))) {
        Codec<Accumulator>::Decode(ahead, part_);
        in = ahead;
        return;
      }
    }
    const PackedKey key = keys_.Decode(in);
    Codec<Accumulator>::Decode(in, part_);
    if (!in.ok()) return;
    const size_t keys_before = table_.size();
    Accumulator& merged = table_.FindOrAdd(key, key.Hash(), [&] { return fn.CreateAccumulator(); });
    owned.Track(merged, table_.size() > keys_before,
                [&] { fn.MergeAccumulators(merged, std::as_const(part_)); });
  }

  size_t max_bytes_;
  TypedKeys<K> keys_;
  KeyTable<Accumulator, SlotOrder::kByLowerHash> table_;
  Accumulator part_{};
};

}  // namespace joist::internal
