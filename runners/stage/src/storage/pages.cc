#include "storage/pages.h"

#include <utility>

namespace joist::internal {

absl::Status PageWriter::EndPage() {
  if (page_.empty()) return absl::OkStatus();
  buffered_bytes_ += page_.size();
  buffered_.push_back(TakeBytes(page_, 2 * page_bytes_));
  return buffered_bytes_ < buffer_bytes_ ? absl::OkStatus() : Store();
}

absl::StatusOr<std::vector<Page>> PageWriter::Finish() {
  JOIST_RETURN_IF_ERROR(EndPage());
  if (!buffered_.empty()) JOIST_RETURN_IF_ERROR(Store());
  return std::exchange(stored_, {});
}

absl::Status PageWriter::Store() {
  buffered_bytes_ = 0;
  JOIST_ASSIGN_OR_RETURN(const auto data, blocks_.Put(std::exchange(buffered_, {})));
  for (size_t part = 0; part < data->part_count(); ++part) stored_.push_back({data, part});
  return absl::OkStatus();
}

std::string TakeBytes(ByteWriter& writer, size_t copy_limit) {
  if (writer.size() > copy_limit) return writer.Release();
  std::string bytes(writer.view());
  writer.Clear();
  return bytes;
}

std::vector<Page> PagesOf(const Block& block) {
  std::vector<Page> pages;
  for (size_t part = 0; part < block.counts.size(); ++part) {
    if (block.counts[part] > 0) pages.push_back({block.data, part});
  }
  return pages;
}

std::string IndexToken(size_t index) {
  ByteWriter token;
  token.PutVarint(index);
  return token.Release();
}

absl::StatusOr<size_t> ParseIndexToken(std::string_view token, size_t end) {
  ByteReader in(token);
  const uint64_t index = in.GetVarint();
  if (in.ok() && in.done() && index < end) return index;
  return absl::InvalidArgumentError("A worker asked for state with a token that it was not given.");
}

}  // namespace joist::internal
