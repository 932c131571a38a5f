#include "io/line_reader.h"

#include <algorithm>

#include "joist/harness/column.h"
#include "joist/model/format.h"

namespace joist::internal {

LineReader::LineReader(TextFile& file, int64_t offset, size_t buffer_bytes)
    : file_(file), buffer_(buffer_bytes + kTextPadding), buffer_offset_(offset) {}

bool LineReader::Refill() {
  if (holds_end_of_file_) return false;
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  buffer_offset_ = offset();
  end_ -= next_;
  next_ = 0;

  const std::span<char> room = MakeRoom();
  const size_t count = file_.ReadAt(buffer_offset_ + static_cast<int64_t>(end_), room);
  end_ += count;
  holds_end_of_file_ = count < room.size();
  has_returns_ = buffer().find('\r') != std::string_view::npos;
  return true;
}

// Never for more than one line of the greatest length, so that Next() need not check any.
std::span<char> LineReader::MakeRoom() {
  const size_t longest = file_.max_line_bytes() + (buffer().ends_with('\r') ? 1 : 0);
  if (end_ > longest) {
    file_.FailAtOffset(
        buffer_offset_,
        Format("the line is longer than the limit of {} bytes, which WithMaxLineBytes() sets",
               file_.max_line_bytes()));
  }
  const size_t capacity = std::min(std::max(buffer_.size() - kTextPadding, 2 * end_), longest + 1);
  if (capacity + kTextPadding > buffer_.size()) buffer_.resize(capacity + kTextPadding);
  return {buffer_.data() + end_, capacity - end_};
}

std::optional<std::string_view> LineReader::NextInAnyEnding() {
  const std::string_view rest = buffer().substr(next_);
  const auto ending =
      std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(rest.begin(), ending);
  const std::string_view after(ending, rest.end());
  // A CR at the end of the buffer may be half of a CRLF.
  const bool is_whole = holds_end_of_file_ ? !rest.empty() : !after.empty() && after != "\r";
  if (!is_whole) return std::nullopt;
  next_ += line.size() + (after.starts_with("\r\n") ? 2 : std::min<size_t>(after.size(), 1));
  return line;
}

}  // namespace joist::internal
