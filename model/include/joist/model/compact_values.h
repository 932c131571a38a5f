// A shorter form of windowed values, for the input of a grouping in one pass. There a header is
// often longer than its element, and the same as its neighbour's.
//
// A compact value is a byte, then its header unless that byte is 0, then its element. The header is
// a windowed value's timestamp, windows and pane. A value without one has that of the value before.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/model/bytes.h"
#include "joist/model/time.h"
#include "joist/model/urns.h"

namespace joist::internal {

namespace urn {

// As a capability: the harness can send CompactChunks. As an annotation of a sink: it may do so
// there, for this many key groups, in decimal.
inline constexpr Urn kCompactChunks = "joist:protocol:compact_chunks:v1";

}  // namespace urn

// Values that are being collected.
struct OpenPart {
  ByteWriter values;
  int64_t count = 0;
  uint64_t last_header = 0;  // The number of the one that the next value need not repeat, or 0.
};

// Gives equal headers that follow each other the same number, so that they are compared only once.
class CompactHeaders {
 public:
  void Set(std::string_view header) {
    if (number_ != 0 && header == header_.view()) return;
    header_.Clear();
    header_.PutRaw(header);
    ++number_;
  }

  // Adds a value with the header last set.
  void PutValue(std::string_view element, OpenPart& part) const {
    const bool is_repeated = std::exchange(part.last_header, number_) == number_;
    part.values.PutByte(is_repeated ? 0 : 1);
    if (!is_repeated) part.values.PutRaw(header_.view());
    part.values.PutRaw(element);
    ++part.count;
  }

 private:
  ByteWriter header_;
  uint64_t number_ = 0;
};

// What a harness sends in one piece: values that it has already divided by key group.
struct CompactChunk {
  struct Part {
    int key_group = 0;
    int64_t count = 0;
    std::string_view values;
  };

  // Whether a chunk starts here. No windowed value starts so: its timestamp would be out of range.
  static bool StartsAt(std::string_view bytes);

  // Fails the reader if the chunk is malformed. Does not look into the values.
  static CompactChunk Read(ByteReader& in);

  void Write(ByteWriter& out) const;

  int key_groups = 0;
  Timestamp min_timestamp;
  std::vector<Part> parts;
};

}  // namespace joist::internal
