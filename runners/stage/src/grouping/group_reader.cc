#include "grouping/group_reader.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr size_t kMostInlineBytes = size_t{4} << 20;
constexpr size_t kMostPageBytes = size_t{1} << 20;

// Of what one message can carry, and of what an iterable's count can say.
constexpr int64_t kMessageLimit = std::numeric_limits<int32_t>::max();

constexpr PaneInfo kOnlyPane{.timing = PaneInfo::Timing::kOnTime};

IntervalWindow SpanOf(const Segment& segment) {
  ByteReader in(segment.subkey);
  const Timestamp start = GetTimestamp(in);
  return {start, GetTimestamp(in)};
}

// An iterable of unknown length, none of whose values are inline.
void PutStateBackedIterable(ByteWriter& out, std::string_view token) {
  out.PutBigEndian(static_cast<uint32_t>(-1));
  out.PutVarint(static_cast<uint64_t>(-1));
  out.PutBytes(token);
}

}  // namespace

GroupReader::GroupReader(const StageContext& context, const WindowLayout& window,
                         std::unique_ptr<Sorter> sorted, LargeGroups& large_groups)
    : context_(context),
      window_layout_(window),
      merges_(MergesOverlapping(context.stage, window)),
      sorted_(std::move(sorted)),
      cursor_(sorted_->NewCursor()),
      large_groups_(large_groups),
      segment_(cursor_->Next()) {}

absl::Status GroupReader::Skip(int64_t groups) {
  for (; groups > 0 && segment_ != nullptr; --groups) {
    BeginGroup();
    while (ExtendGroup()) {
    }
  }
  return cursor_->status();
}

absl::StatusOr<int64_t> GroupReader::Read(int64_t limit, ByteWriter& out) {
  int64_t groups = 0;
  for (; groups < limit && segment_ != nullptr && out.size() < kChunkBytes; ++groups) {
    JOIST_RETURN_IF_ERROR(ReadGroup(out));
  }
  JOIST_RETURN_IF_ERROR(cursor_->status());
  return groups;
}

void GroupReader::BeginGroup() {
  key_.Clear();
  key_.PutRaw(segment_->key);
  window_.Clear();
  if (merges_) {
    span_ = SpanOf(*segment_);
  } else {
    window_.PutRaw(segment_->subkey);
  }
  time_ = segment_->time;
  count_ = segment_->count;
}

bool GroupReader::ExtendGroup() {
  segment_ = cursor_->Next();
  if (segment_ == nullptr || segment_->key != key_.view()) return false;
  if (merges_) {
    const IntervalWindow next = SpanOf(*segment_);
    if (!span_.Overlaps(next) && span_ != next) return false;
    span_.end = std::max(span_.end, next.end);
  } else if (segment_->subkey != window_.view()) {
    return false;
  }
  time_ = CombineTimes(context_.stage.windowing.output_time, time_, segment_->time);
  count_ += segment_->count;
  return true;
}

absl::Status GroupReader::ReadGroup(ByteWriter& out) {
  BeginGroup();
  JOIST_RETURN_IF_ERROR(CollectValues());
  PutHeader(out);
  out.PutRaw(key_.view());
  if (stored_values_) {
    JOIST_ASSIGN_OR_RETURN(std::vector<Page> pages, stored_values_->Finish());
    stored_values_.reset();
    PutStateBackedIterable(out, large_groups_.Add(std::move(pages)));
    return absl::OkStatus();
  }
  out.PutBigEndian(static_cast<uint32_t>(count_));
  out.PutRaw(values_.view());
  if (values_.size() > kMostInlineBytes) values_.Release();
  return absl::OkStatus();
}

absl::Status GroupReader::CollectValues() {
  const size_t inline_limit = std::min(context_.memory.group, kMostInlineBytes);
  values_.Clear();
  values_.PutRaw(segment_->values);
  while (ExtendGroup()) {
    const size_t bytes = values_.size() + segment_->values.size();
    if (!stored_values_ && bytes > inline_limit && context_.stage.has_state_backed_groups) {
      stored_values_.emplace(context_.blocks, std::min(inline_limit, kMostPageBytes), inline_limit);
      std::swap(stored_values_->page(), values_);
      JOIST_RETURN_IF_ERROR(stored_values_->EndRecord());
    }
    if (stored_values_) {
      stored_values_->page().PutRaw(segment_->values);
      JOIST_RETURN_IF_ERROR(stored_values_->EndRecord());
    } else if (std::max(static_cast<int64_t>(bytes), count_) < kMessageLimit) {
      values_.PutRaw(segment_->values);
    } else {
      return absl::InvalidArgumentError(
          Format("One key of '{}' has over 2 GiB of values, and what reads them cannot take them "
                 "in pages. Combine the values, or spread them over more keys.",
                 context_.stage.name));
    }
  }
  return absl::OkStatus();
}

void GroupReader::PutHeader(ByteWriter& out) {
  if (merges_) PutIntervalWindow(window_, span_);
  if (context_.stage.windowing.output_time == Windowing::OutputTime::kEndOfWindow) {
    ByteReader window(window_.view());
    time_ = window_layout_.Read(window).max_timestamp;
  }
  PutWindowedHeader(out, time_, window_.view(), kOnlyPane);
}

}  // namespace joist::internal
