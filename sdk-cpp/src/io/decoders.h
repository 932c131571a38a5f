// Streams that turn the bytes of a file into text, a chunk at a time.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "joist/io/file_system.h"

namespace joist::internal {

// What is wrong with the bytes of a file. Whoever catches it adds the path and the line.
class DecodingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ChunkStream {
 public:
  virtual ~ChunkStream() = default;

  // Valid until the next call. Empty only at the end.
  virtual std::string_view Next() = 0;
};

// The file must outlive the stream.
std::unique_ptr<ChunkStream> StreamOf(InputFile& file);

// Both read all members or frames, and throw for a file that is damaged or cut short.
std::unique_ptr<ChunkStream> UnpackGzip(std::unique_ptr<ChunkStream> packed);
std::unique_ptr<ChunkStream> UnpackZstd(std::unique_ptr<ChunkStream> packed);

bool IsKnownEncoding(const std::string& encoding);
std::unique_ptr<ChunkStream> ConvertToUtf8(std::unique_ptr<ChunkStream> text,
                                           const std::string& encoding);

}  // namespace joist::internal
