#include <utility>

#include "bundle/slice_feed.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

class PageReader final : public SliceReader {
 public:
  PageReader(const WindowedValueLayout& layout, PinnedBytes page, int64_t values)
      : layout_(layout), page_(std::move(page)), in_(page_.bytes), unread_(values) {}

  absl::Status Skip(int64_t count) {
    unread_ -= count;
    if (unread_ == 0) {
      in_.GetRaw(in_.remaining());
      return absl::OkStatus();
    }
    for (; count > 0 && in_.ok(); --count) layout_.Read(in_, value_);
    return in_.ok() ? absl::OkStatus() : DamagedDataError();
  }

  absl::StatusOr<int64_t> Read(int64_t limit, ByteWriter& out) override {
    const char* const start = in_.position();
    JOIST_RETURN_IF_ERROR(Skip(limit));
    out.PutRaw(in_.Since(start));
    return limit;
  }

 private:
  const WindowedValueLayout& layout_;
  const PinnedBytes page_;
  ByteReader in_;
  int64_t unread_;
  WindowedValueView value_;
};

class PageSource final : public SliceSource {
 public:
  explicit PageSource(WindowedValueLayout layout) : layout_(std::move(layout)) {}

  absl::StatusOr<std::unique_ptr<SliceReader>> Open(const Slice& slice) override {
    JOIST_ASSIGN_OR_RETURN(PinnedBytes page, slice.page.Read());
    auto reader = std::make_unique<PageReader>(layout_, std::move(page), slice.page_values);
    JOIST_RETURN_IF_ERROR(reader->Skip(slice.begin));
    return reader;
  }

 private:
  const WindowedValueLayout layout_;
};

}  // namespace

std::unique_ptr<SliceSource> MakePageSource(WindowedValueLayout layout) {
  return std::make_unique<PageSource>(std::move(layout));
}

}  // namespace joist::internal
