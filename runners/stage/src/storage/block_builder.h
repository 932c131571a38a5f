#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/layout.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"
#include "joist/stage/key_group.h"

namespace joist::internal {

// How a destination needs its blocks.
enum class BlockShape : uint8_t {
  kUnkeyed,
  kKeyed,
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
    CountInPart(value).PutRaw(value.bytes);
    bytes_ += value.bytes.size();
  }

  // Adds the value as if it were in `window` alone.
  void AddInWindow(const WindowedValueView& value, std::string_view window);

  size_t bytes() const { return bytes_; }

  // Stores what was added, and starts the next block.
  absl::StatusOr<Block> Build(BlockStore& blocks);

 private:
  static constexpr size_t kUnkeyedPartBytes = size_t{256} << 10;

  struct Part {
    ByteWriter values;
    int64_t count = 0;
  };

  // Accounts for one value, and returns where to write it.
  ByteWriter& CountInPart(const WindowedValueView& value) {
    Part& part =
        shape_ == BlockShape::kUnkeyed ? OpenPart() : parts_[KeyGroupOf(value.key, key_groups_)];
    ++part.count;
    min_timestamp_ = std::min(min_timestamp_, value.timestamp);
    return part.values;
  }

  Part& OpenPart() {
    Part& part = parts_.front();
    if (part.values.size() >= kUnkeyedPartBytes) Close(part, 2 * kUnkeyedPartBytes);
    return part;
  }

  // Moves what `part` holds to the block. TakeBytes() explains `copy_limit`.
  void Close(Part& part, size_t copy_limit);

  BlockShape shape_;
  int key_groups_;
  std::vector<Part> parts_;  // Those that are open: one for each key group, or just one.
  std::vector<std::string> closed_parts_;
  std::vector<int64_t> closed_counts_;
  size_t bytes_ = 0;
  Timestamp min_timestamp_ = Timestamp::Max();
};

}  // namespace joist::internal
