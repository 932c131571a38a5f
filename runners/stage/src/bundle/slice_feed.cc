#include "bundle/slice_feed.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <absl/synchronization/mutex.h>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// The values [begin, end) of all the slices in a row.
std::vector<Slice> Range(const std::vector<Slice>& slices, int64_t begin, int64_t end) {
  std::vector<Slice> range;
  int64_t offset = 0;
  for (const Slice& slice : slices) {
    const int64_t from = std::max<int64_t>(begin - offset, 0);
    const int64_t to = std::min(end - offset, slice.count());
    if (from < to) range.push_back(SubSlice(slice, from, to));
    offset += slice.count();
  }
  return range;
}

class SliceFeed final : public Feed {
 public:
  SliceFeed(const StageContext& context, WindowedValueLayout layout, std::vector<Slice> slices,
            std::unique_ptr<SliceSource> source)
      : context_(context),
        layout_(std::move(layout)),
        source_(std::move(source)),
        slice_count_(slices.size()),
        slices_(std::move(slices)) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    ByteWriter out;
    const int64_t sent_before = sent_;
    while (out.size() < kChunkBytes && next_slice_ < slice_count_) {
      const int64_t allowed = AllowedCount() - sent_;
      if (allowed <= 0) break;
      JOIST_RETURN_IF_ERROR(ReadFromNextSlice(allowed, out));
    }
    if (sent_ == sent_before) return std::nullopt;
    return InputChunk{.bytes = out.Release(), .count = sent_ - sent_before};
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    return source_->OnState(request);
  }

  std::optional<int64_t> SplittableCount() const override {
    const absl::MutexLock lock(&mutex_);
    return SplittableCountLocked();
  }

  absl::StatusOr<CommitRecord> Split(const BundleSplit& split) override {
    const absl::MutexLock lock(&mutex_);
    const int64_t count = SplittableCountLocked().value_or(-1);
    const Cut before = cut_.value_or(Cut{.whole = count, .end = count});
    JOIST_RETURN_IF_ERROR(Check(split, before));
    JOIST_ASSIGN_OR_RETURN(Cut after, CutAfter(split, before));

    CommitRecord record;
    std::vector<Slice> freed = Range(slices_, after.end, before.whole);
    if (after.end <= before.whole) {
      freed.insert(freed.end(), before.primaries.begin(), before.primaries.end());
    }
    for (Slice& slice : freed) record.residuals.push_back({std::move(slice)});
    JOIST_RETURN_IF_ERROR(Defer(split.residuals, record));
    cut_ = std::move(after);
    record.primary = OwnSlices();
    return record;
  }

  absl::StatusOr<CommitRecord> Finish(BundleResult result) override {
    const absl::MutexLock lock(&mutex_);
    CommitRecord record{.metrics = std::move(result.metrics), .consumed = OwnSlices()};
    JOIST_RETURN_IF_ERROR(Defer(result.residuals, record));
    return record;
  }

 private:
  // What splits have left of the attempt's input. Indexes keep counting the values as sent.
  struct Cut {
    int64_t whole = 0;             // Values before this index stay as they are.
    int64_t end = 0;               // Values from this index on have been handed back.
    std::vector<Slice> primaries;  // These stand for the values in between.
  };

  int64_t AllowedCount() const {
    const absl::MutexLock lock(&mutex_);
    return cut_ ? cut_->end : Slice::kOpenEnd;
  }

  absl::Status ReadFromNextSlice(int64_t limit, ByteWriter& out) {
    if (!reader_) {
      {
        const absl::MutexLock lock(&mutex_);
        unread_ = slices_[next_slice_];
      }
      JOIST_ASSIGN_OR_RETURN(reader_, source_->Open(unread_));
    }
    JOIST_ASSIGN_OR_RETURN(const int64_t count,
                           reader_->Read(std::min(limit, unread_.count()), out));
    sent_ += count;
    unread_.begin += count;
    if (count == 0 || unread_.count() == 0) {
      reader_.reset();
      const absl::MutexLock lock(&mutex_);
      slices_[next_slice_++].end = unread_.begin;
    }
    return absl::OkStatus();
  }

  std::optional<int64_t> SplittableCountLocked() const {
    if (cut_) return cut_->end;
    int64_t count = 0;
    for (const Slice& slice : slices_) {
      if (slice.end == Slice::kOpenEnd || !source_->IsWorthSplitting(slice)) return std::nullopt;
      count += slice.count();
    }
    return count;
  }

  // Requires mutex_.
  std::vector<Slice> OwnSlices() const {
    if (!cut_) return slices_;
    std::vector<Slice> own = Range(slices_, 0, cut_->whole);
    own.insert(own.end(), cut_->primaries.begin(), cut_->primaries.end());
    return own;
  }

  absl::Status Check(const BundleSplit& split, const Cut& before) const {
    const bool in_order = split.last_primary >= -1 && split.last_primary < split.first_residual &&
                          split.first_residual <= before.end;
    if (in_order) {
      const bool replaces = split.last_primary + 1 < split.first_residual;
      const bool has_roots = !split.primaries.empty() || !split.residuals.empty();
      // Values that an earlier split replaced can only be kept, freed or replaced all together.
      const bool keeps_replaced = split.last_primary >= before.whole;
      const bool reaches_replaced = split.first_residual > before.whole;
      if (replaces == has_roots && !(keeps_replaced && replaces) &&
          !(reaches_replaced && split.first_residual != before.end)) {
        return absl::OkStatus();
      }
    }
    return absl::InvalidArgumentError(
        Format("A worker split '{}' in an impossible way: after value {} and before value {} of "
               "{}, with {} primaries and {} residuals.",
               context_.stage.name, split.last_primary, split.first_residual, before.end,
               split.primaries.size(), split.residuals.size()));
  }

  // Requires mutex_.
  absl::StatusOr<Cut> CutAfter(const BundleSplit& split, const Cut& before) const {
    if (split.last_primary >= before.whole) return before;
    Cut after{.whole = split.last_primary + 1, .end = split.first_residual};
    JOIST_ASSIGN_OR_RETURN(after.primaries, Store(split.primaries));

    // A primary holds the watermark where the value that it came from did.
    Timestamp hold = Timestamp::Max();
    for (const Slice& slice : Range(slices_, after.whole, after.end)) {
      hold = std::min(hold, slice.hold);
    }
    for (Slice& primary : after.primaries) primary.hold = hold;
    return after;
  }

  absl::Status Defer(const std::vector<Residual>& residuals, CommitRecord& record) const {
    std::vector<std::string> values;
    values.reserve(residuals.size());
    for (const Residual& residual : residuals) values.push_back(residual.element);
    JOIST_ASSIGN_OR_RETURN(std::vector<Slice> slices, Store(std::move(values)));
    for (size_t i = 0; i < slices.size(); ++i) {
      slices[i].hold = residuals[i].watermark;
      record.residuals.push_back({std::move(slices[i]), residuals[i].delay});
    }
    return absl::OkStatus();
  }

  // Makes a slice of each restriction that a worker has returned.
  absl::StatusOr<std::vector<Slice>> Store(std::vector<std::string> values) const {
    std::vector<Slice> slices;
    if (values.empty()) return slices;
    for (const std::string& value : values) {
      if (context_.stage.kind != Stage::Kind::kSplittable || !IsOneValue(value)) {
        return absl::InvalidArgumentError(
            Format("A worker returned unfinished work that is not an input of a splittable DoFn "
                   "in '{}'. Check the coders of its element and its restriction.",
                   context_.stage.name));
      }
    }
    JOIST_ASSIGN_OR_RETURN(const auto data, context_.blocks.Put(std::move(values)));
    for (size_t part = 0; part < data->part_count(); ++part) {
      slices.push_back(
          {.page = {data, part}, .page_values = 1, .end = 1, .bytes = data->part_size(part)});
    }
    return slices;
  }

  bool IsOneValue(std::string_view bytes) const {
    ByteReader in(bytes);
    WindowedValueView value;
    layout_.Read(in, value);
    return in.ok() && in.done();
  }

  const StageContext& context_;
  const WindowedValueLayout layout_;
  const std::unique_ptr<SliceSource> source_;
  const size_t slice_count_;

  // Only NextInput() uses these.
  size_t next_slice_ = 0;
  std::unique_ptr<SliceReader> reader_;
  Slice unread_;
  int64_t sent_ = 0;

  mutable absl::Mutex mutex_;
  std::vector<Slice> slices_;  // Guarded by mutex_. Reading a slice closes its open end.
  std::optional<Cut> cut_;     // Guarded by mutex_.
};

}  // namespace

std::unique_ptr<Feed> MakeSliceFeed(const StageContext& context, WindowedValueLayout layout,
                                    std::vector<Slice> slices,
                                    std::unique_ptr<SliceSource> source) {
  return std::make_unique<SliceFeed>(context, std::move(layout), std::move(slices),
                                     std::move(source));
}

Slice SubSlice(const Slice& slice, int64_t begin, int64_t end) {
  const double share = static_cast<double>(end - begin) / static_cast<double>(slice.count());
  Slice part = slice;
  part.begin = slice.begin + begin;
  part.end = slice.begin + end;
  part.bytes = static_cast<uint64_t>(std::ceil(static_cast<double>(slice.bytes) * share));
  return part;
}

}  // namespace joist::internal
