// Files whose bytes are a string.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "io/text_file.h"

namespace joist::test {

class MemoryFile final : public InputFile {
 public:
  explicit MemoryFile(std::string bytes) : bytes_(std::move(bytes)) {}

  size_t ReadAt(int64_t offset, std::span<char> buffer) override {
    return bytes_.copy(buffer.data(), buffer.size(), std::min<size_t>(offset, bytes_.size()));
  }

 private:
  std::string bytes_;
};

// Its path is "file".
inline internal::TextFile TextInMemory(std::string bytes,
                                       const internal::TextOptions& options = {}) {
  return {"file", std::make_unique<MemoryFile>(std::move(bytes)), options};
}

}  // namespace joist::test
