#include "prepared_input.h"

#include <string>
#include <utility>

#include "joist/model/status.h"

namespace joist::internal {

absl::Status PreparedInput::Prepare(BlockStore& blocks) {
  while (true) {
    JOIST_ASSIGN_OR_RETURN(std::optional<InputChunk> chunk, inner_.NextInput());
    if (!chunk) return absl::OkStatus();
    std::vector<std::string> parts;
    parts.push_back(std::exchange(chunk->bytes, {}));
    JOIST_ASSIGN_OR_RETURN(auto bytes, blocks.Put(std::move(parts)));
    chunks_.push_back({*std::move(chunk), std::move(bytes)});
  }
}

absl::StatusOr<std::optional<InputChunk>> PreparedInput::NextInput() {
  if (chunks_.empty()) return std::nullopt;
  StoredChunk next = std::move(chunks_.front());
  chunks_.pop_front();
  JOIST_ASSIGN_OR_RETURN(const PinnedBytes pinned, next.bytes->Read(0));
  next.chunk.bytes = pinned.bytes;
  return std::move(next.chunk);
}

}  // namespace joist::internal
