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

size_t Batch::WindowedSize() const {
  if (rule_ == nullptr || rule_->is_of_sessions()) return size_;
  if (rule_->size % rule_->period == Duration(0)) return size_ * (rule_->size / rule_->period);
  size_t count = 0;
  ForEachRun([&](const ElementInfo& /*info*/, size_t begin, size_t end) { count += end - begin; });
  return count;
}

void Batch::Clear() {
  own_infos_.Clear();
  infos_ = &own_infos_;
  first_info_ = 0;
  rule_ = own_rule_;
  size_ = 0;
  ResetColumn();
}

void Batch::Reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  ResizeColumn(capacity);
  capacity_ = capacity;
}

}  // namespace joist::internal
