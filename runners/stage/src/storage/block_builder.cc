#include "storage/block_builder.h"

#include <string>
#include <utility>

#include "joist/model/status.h"
#include "joist/plan/whole_windows.h"
#include "stage_context.h"
#include "storage/pages.h"

namespace joist::internal {

BlockShape ShapeFor(const Plan& plan, const Destination& destination) {
  const Stage& stage = plan.stages.at(destination.stage);
  if (destination.side_input || !stage.is_keyed()) return BlockShape::kUnkeyed;
  if (GroupsInOnePass(stage)) return BlockShape::kKeyedAndCompact;
  const bool keeps_windows_together =
      stage.kind == Stage::Kind::kGrouping && FiresWholeWindows(stage.windowing);
  return keeps_windows_together ? BlockShape::kKeyed : BlockShape::kKeyedInOneWindow;
}

BlockBuilder::BlockBuilder(BlockShape shape, int key_groups)
    : shape_(shape),
      key_groups_(key_groups),
      parts_(shape == BlockShape::kUnkeyed ? 1 : key_groups) {}

void BlockBuilder::AddInWindow(const WindowedValueView& value, std::string_view window) {
  header_.Clear();
  PutWindowedHeader(header_, value.timestamp, window, value.pane);
  AddEncoded(value, header_.view());
}

void BlockBuilder::Append(const CompactChunk& chunk) {
  min_timestamp_ = std::min(min_timestamp_, chunk.min_timestamp);
  for (const CompactChunk::Part& added : chunk.parts) {
    OpenPart& part = parts_[added.key_group];
    part.values.PutRaw(added.values);
    part.count += added.count;
    part.last_header = 0;
    bytes_ += added.values.size();
  }
}

absl::StatusOr<Block> BlockBuilder::Build(BlockStore& blocks) {
  const bool is_keyed = shape_ != BlockShape::kUnkeyed;
  // Key groups keep their buffers for the next block, unless they had far more than their share.
  const size_t usual_bytes = is_keyed ? bytes_ / parts_.size() : kUnkeyedPartBytes;
  for (OpenPart& part : parts_) Close(part, 2 * usual_bytes);
  bytes_ = 0;

  Block block{
      .encoding = is_keyed ? Block::Encoding::kByKeyGroup : Block::Encoding::kWindowedValues,
      .min_timestamp = std::exchange(min_timestamp_, Timestamp::Max()),
      .counts = std::exchange(closed_counts_, {})};
  JOIST_ASSIGN_OR_RETURN(block.data, blocks.Put(std::exchange(closed_parts_, {})));
  return block;
}

void BlockBuilder::Close(OpenPart& part, size_t copy_limit) {
  part.last_header = 0;
  closed_parts_.push_back(TakeBytes(part.values, copy_limit));
  closed_counts_.push_back(std::exchange(part.count, 0));
}

}  // namespace joist::internal
