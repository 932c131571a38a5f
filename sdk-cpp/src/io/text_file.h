#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/decoders.h"
#include "joist/internal/text_options.h"
#include "joist/io/file_system.h"

namespace joist::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The text of a file: unpacked and converted to UTF-8, if its first bytes or the options call for
// that. Offsets count the bytes of this text. Not thread-safe.
class TextFile {
 public:
  // Throws for a file that would be misread.
  TextFile(std::string path, std::unique_ptr<InputFile> bytes, const TextOptions& options);

  // Whether the text is the file's own bytes. Any other can only be decoded from its start.
  bool is_plain() const { return unpack_ == nullptr && encoding_.empty(); }

  // Where the first line starts: after any byte order mark.
  int64_t start() const { return start_; }

  const std::string& path() const { return path_; }
  size_t max_line_bytes() const { return max_line_bytes_; }

  // Fills less than the buffer only at the end of the text.
  size_t ReadAt(int64_t offset, std::span<char> buffer);

  // Both throw an error that names the file and the line. The second reads the text up to
  // `offset` to count lines, so that readers need not.
  [[noreturn]] void FailAtLine(int64_t line, std::string_view cause) const;
  [[noreturn]] void FailAtOffset(int64_t offset, std::string_view cause) const;

 private:
  std::string ReadHead();
  std::unique_ptr<ChunkStream> NewStream() const;
  size_t DecodeAt(int64_t offset, std::span<char> buffer);

  std::string path_;
  std::unique_ptr<InputFile> bytes_;
  size_t max_line_bytes_;
  std::unique_ptr<ChunkStream> (*unpack_)(std::unique_ptr<ChunkStream>) = nullptr;
  std::string encoding_;  // Empty for UTF-8.
  int64_t start_ = 0;

  // Where the decoding of a text that is not plain has got to.
  std::unique_ptr<ChunkStream> stream_;
  std::string_view chunk_;
  int64_t chunk_offset_ = 0;
};

}  // namespace joist::internal
