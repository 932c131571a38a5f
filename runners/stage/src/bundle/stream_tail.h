#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace joist::internal {

// The start of a record whose rest has yet to come. The Fn API lets a worker cut its streams
// anywhere, and Python's does when it flushes by the clock.
class StreamTail {
 public:
  // What is to be read now that `chunk` has come. Valid until the next call of Keep().
  std::string_view Join(std::string_view chunk) {
    return bytes_.empty() ? chunk : std::string_view(bytes_.append(chunk));
  }

  // Keeps what could not be read. False if that is so long that it must be garbage.
  [[nodiscard]] bool Keep(std::string_view unread) {
    if (unread.size() > kMostBytes) return false;
    bytes_ = std::string(unread);  // A copy first, since `unread` may be part of `bytes_`.
    return true;
  }

  bool empty() const { return bytes_.empty(); }

 private:
  static constexpr size_t kMostBytes = size_t{64} << 20;

  std::string bytes_;
};

}  // namespace joist::internal
