// The primitives of Beam's wire format. Coders are written in terms of these two classes.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace joist {

// A growing buffer of encoded bytes.
class ByteWriter {
 public:
  void PutByte(uint8_t byte) {
    *Reserve(1) = static_cast<char>(byte);
    ++size_;
  }

  // Base 128, low group first. A negative number, cast to unsigned, takes ten bytes.
  void PutVarint(uint64_t value) {
    char* const start = Reserve(10);
    char* next = start;
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
    size_ += static_cast<size_t>(next - start);
  }

  template <std::unsigned_integral T>
  void PutBigEndian(T value) {
    char* const start = Reserve(sizeof(T));
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(T); ++i) {
      start[i] = static_cast<char>(value >> (8 * (sizeof(T) - 1 - i)));
    }
    size_ += sizeof(T);
  }

  // The bytes alone.
  void PutRaw(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(Reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  // A varint length, then the bytes.
  void PutBytes(std::string_view bytes) {
    PutVarint(bytes.size());
    PutRaw(bytes);
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {buffer_.data(), size_}; }

  // Empties the writer and keeps its memory.
  void Clear() { size_ = 0; }

  // Empties the writer and returns what was written.
  std::string Release() {
    buffer_.resize(std::exchange(size_, 0));
    return std::exchange(buffer_, {});
  }

 private:
  char* Reserve(size_t bytes) {
    if (buffer_.size() - size_ < bytes) [[unlikely]] {
      Grow(bytes);
    }
    return buffer_.data() + size_;
  }

  // The string doubles its capacity. Its size grows in steps, so unused pages stay untouched.
  [[gnu::noinline]] void Grow(size_t bytes) {
    buffer_.resize(size_ + bytes + std::min<size_t>(size_, 4096));
  }

  std::string buffer_;
  size_t size_ = 0;
};

// A cursor over encoded bytes, which must outlive it. A read past the end, or of a malformed
// value, returns zero or nothing and leaves the reader failed and at its end: check ok() once,
// after the last read.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  uint8_t GetByte() {
    if (next_ == end_) [[unlikely]] {
      Fail();
      return 0;
    }
    return static_cast<uint8_t>(*next_++);
  }

  uint64_t GetVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  template <std::unsigned_integral T>
  T GetBigEndian() {
    if (remaining() < sizeof(T)) [[unlikely]] {
      Fail();
      return 0;
    }
    uint64_t value = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(T); ++i) value = value << 8 | static_cast<uint8_t>(next_[i]);
    next_ += sizeof(T);
    return static_cast<T>(value);
  }

  std::string_view GetRaw(uint64_t size) {
    if (remaining() < size) [[unlikely]] {
      Fail();
      return {};
    }
    return {std::exchange(next_, next_ + size), size};
  }

  // A varint length, then that many bytes.
  std::string_view GetBytes() { return GetRaw(GetVarint()); }

  // Marks the input as malformed.
  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  bool ok() const { return ok_; }
  bool done() const { return next_ == end_; }
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  const char* position() const { return next_; }

  // What was read since position() returned `start`.
  std::string_view Since(const char* start) const { return {start, next_}; }

 private:
  const char* next_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace joist
