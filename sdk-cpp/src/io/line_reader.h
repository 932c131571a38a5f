#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/text_file.h"

namespace joist::internal {

// Cuts a file into lines that end in LF, CRLF, CR or the end of the file. Lines are views into a
// buffer that is padded as a column's text is.
class LineReader {
 public:
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  LineReader(TextFile& file, int64_t offset, size_t buffer_bytes = kBufferBytes);

  // Reads on, once Next() has given all that it can, and invalidates all earlier lines. Returns
  // false at the end of the file. Throws if the next line is longer than the file allows.
  bool Refill();

  // The next line without its ending, or nothing if the buffer holds no whole line.
  std::optional<std::string_view> Next() {
    const char* const start = buffer_.data() + next_;
    const void* const feed = has_returns_ ? nullptr : std::memchr(start, '\n', end_ - next_);
    if (feed == nullptr) return NextInAnyEnding();
    const std::string_view line(start, static_cast<const char*>(feed));
    next_ += line.size() + 1;
    return line;
  }

  // As that, for as many lines as fit in `lines`. Returns how many there were.
  size_t Next(std::span<std::string_view> lines) {
    for (size_t count = 0; count < lines.size(); ++count) {
      const std::optional<std::string_view> line = Next();
      if (!line) return count;
      lines[count] = *line;
    }
    return lines.size();
  }

  // Where in the file a line of the buffer starts.
  int64_t OffsetOf(std::string_view line) const {
    return buffer_offset_ + (line.data() - buffer_.data());
  }

  // Where in the file the next line starts.
  int64_t offset() const { return buffer_offset_ + static_cast<int64_t>(next_); }

  std::string_view buffer() const { return {buffer_.data(), end_}; }

 private:
  std::span<char> MakeRoom();
  std::optional<std::string_view> NextInAnyEnding();

  TextFile& file_;
  std::vector<char> buffer_;
  int64_t buffer_offset_;
  size_t next_ = 0;
  size_t end_ = 0;
  bool has_returns_ = false;  // Whether the buffer holds a CR.
  bool holds_end_of_file_ = false;
};

}  // namespace joist::internal
