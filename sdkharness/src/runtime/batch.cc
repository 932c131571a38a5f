#include "joist/harness/batch.h"

#include <algorithm>
#include <cstring>

namespace joist::internal {
namespace {

constexpr size_t kChunkBytes = size_t{32} << 10;

}  // namespace

std::string_view TextArena::Copy(std::string_view text) {
  const size_t needed = text.size() + kTextPadding;
  if (chunks_.empty() || chunks_.back().size() - used_ < needed) {
    chunks_.emplace_back(std::max(needed, kChunkBytes));
    used_ = 0;
  }
  char* const copy = chunks_.back().data() + used_;
  std::copy(text.begin(), text.end(), copy);
  used_ += text.size();
  bytes_ += text.size();
  return {copy, text.size()};
}

void TextArena::Reset() {
  const bool keeps_first = !chunks_.empty() && chunks_.front().size() == kChunkBytes;
  chunks_.resize(keeps_first ? 1 : 0);
  used_ = 0;
  bytes_ = 0;
}

void Batch::Clear() {
  runs_.front() = {0, runs_.back().info};
  runs_.resize(1);
  size_ = 0;
  ResetColumn();
}

void Batch::Reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  ResizeColumn(capacity);
  capacity_ = capacity;
}

}  // namespace joist::internal
