#include "io/line_reader.h"

#include <algorithm>

#include "joist/harness/column.h"

namespace joist::internal {

LineReader::LineReader(InputFile& file, int64_t offset, size_t buffer_bytes)
    : file_(file), buffer_(buffer_bytes + kTextPadding), buffer_offset_(offset) {}

bool LineReader::Refill() {
  if (holds_end_of_file_) return false;
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  buffer_offset_ = offset();
  end_ -= next_;
  next_ = 0;
  if (2 * end_ + kTextPadding > buffer_.size()) buffer_.resize(2 * end_ + kTextPadding);

  const std::span<char> room(buffer_.data() + end_, buffer_.size() - kTextPadding - end_);
  const size_t count = file_.ReadAt(buffer_offset_ + static_cast<int64_t>(end_), room);
  end_ += count;
  holds_end_of_file_ = count < room.size();
  has_returns_ = buffer().find('\r') != std::string_view::npos;
  return true;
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
