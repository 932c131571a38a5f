// How a keyed stage lays out each key group in its OrderedStore.
//
// A key is a table's letter, then fields. `time` and `number` take eight bytes and sort by value,
// `bytes` has a varint length, and `address` is bytes(user key) followed by the encoded window.
//
//   every stage   N                                   the next unused number
//                 E time owner                        due once the watermark is above `time`
//                 P time owner                        due once the clock has reached `time`
//                 H time owner                        holds the output watermark at `time`
//   grouping      W address                           a WindowRecord; its owner is the address
//                 V number(buffer) number             whole values of one window
//   retracting    C address value                     how often the value is in its own window
//                 D address value                     how many of its retractions came before it
//                 W, V                                as above; V holds a window's retractions
//   stateful      T address number(family) bytes(tag) a timer; agenda.cc describes the owners
//                 S address cell [subkey] number      user state, as user_state.cc describes
//   de-duplicating I number(hash) address             when the id expires; seen_ids.cc has more
//
// Whatever is stored belongs to a window that has an entry in E, which in the end collects it.
// The global windows of a key group may share one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/model/bytes.h"
#include "joist/model/time.h"
#include "joist/model/wire.h"

namespace joist::internal {

enum class Table : uint8_t {
  kCounts = 'C',
  kDebts = 'D',
  kEventTime = 'E',
  kHolds = 'H',
  kIds = 'I',
  kNextNumber = 'N',
  kProcessingTime = 'P',
  kUserState = 'S',
  kTimers = 'T',
  kValues = 'V',
  kWindows = 'W',
};

// Builds a key, or a part of one, field by field.
class StoreKey {
 public:
  StoreKey() = default;
  explicit StoreKey(Table table) { Byte(static_cast<uint8_t>(table)); }

  StoreKey& Byte(uint8_t byte) {
    out_.PutByte(byte);
    return *this;
  }
  StoreKey& Raw(std::string_view bytes) {
    out_.PutRaw(bytes);
    return *this;
  }
  StoreKey& Bytes(std::string_view bytes) {
    out_.PutBytes(bytes);
    return *this;
  }
  StoreKey& Number(uint64_t number) {
    out_.PutBigEndian(number);
    return *this;
  }
  StoreKey& Time(Timestamp time) {
    PutTimestamp(out_, time);
    return *this;
  }

  std::string Build() { return out_.Release(); }

 private:
  ByteWriter out_;
};

}  // namespace joist::internal
