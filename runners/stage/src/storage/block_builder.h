#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/compact_values.h"
#include "joist/model/key_group.h"
#include "joist/model/layout.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"

namespace joist::internal {

// How a destination needs its blocks.
enum class BlockShape : uint8_t {
  kUnkeyed,
  kKeyed,
  kKeyedAndCompact,
  kKeyedInOneWindow,  // A value that is in several windows is repeated for each.
};

BlockShape ShapeFor(const Plan& plan, const Destination& destination);

// Collects windowed values into one block after another.
class BlockBuilder {
 public:
  BlockBuilder(BlockShape shape, int key_groups);

  void Add(const WindowedValueView& value) {
    if (shape_ == BlockShape::kKeyedInOneWindow && value.windows.size() != 1) [[unlikely]] {
      for (const WindowView& window : value.windows) AddInWindow(value, window.bytes);
      return;
    }
    AddEncoded(value, value.bytes.substr(0, value.bytes.size() - value.element.size()));
  }

  // Whether Append() can take the chunk as it is.
  bool Fits(const CompactChunk& chunk) const {
    return shape_ == BlockShape::kKeyedAndCompact && chunk.key_groups == key_groups_;
  }
  void Append(const CompactChunk& chunk);

  // Adds the value as if it were in `window` alone.
  void AddInWindow(const WindowedValueView& value, std::string_view window);

  size_t bytes() const { return bytes_; }

  // Stores what was added, and starts the next block.
  absl::StatusOr<Block> Build(BlockStore& blocks);

 private:
  static constexpr size_t kUnkeyedPartBytes = size_t{256} << 10;

  void AddEncoded(const WindowedValueView& value, std::string_view header) {
    OpenPart& part =
        shape_ == BlockShape::kUnkeyed ? SolePart() : parts_[KeyGroupOf(value.key, key_groups_)];
    min_timestamp_ = std::min(min_timestamp_, value.timestamp);
    bytes_ -= part.values.size();
    if (shape_ == BlockShape::kKeyedAndCompact) {
      headers_.Set(header);
      headers_.PutValue(value.element, part);
    } else {
      part.values.PutRaw(header);
      part.values.PutRaw(value.element);
      ++part.count;
    }
    bytes_ += part.values.size();
  }

  OpenPart& SolePart() {
    OpenPart& part = parts_.front();
    if (part.values.size() >= kUnkeyedPartBytes) Close(part, 2 * kUnkeyedPartBytes);
    return part;
  }

  // Moves what `part` holds to the block. TakeBytes() explains `copy_limit`.
  void Close(OpenPart& part, size_t copy_limit);

  BlockShape shape_;
  int key_groups_;
  std::vector<OpenPart> parts_;  // One for each key group, or just one.
  CompactHeaders headers_;
  ByteWriter header_;
  std::vector<std::string> closed_parts_;
  std::vector<int64_t> closed_counts_;
  size_t bytes_ = 0;
  Timestamp min_timestamp_ = Timestamp::Max();
};

}  // namespace joist::internal
