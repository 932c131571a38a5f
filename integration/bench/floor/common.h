// Command line, input, output and threads for the floor programs.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace bench {

inline constexpr int kThreads = 2;

[[noreturn]] inline void Die(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::_Exit(1);
}

struct Args {
  Args(int argc, char** argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
      if (std::string_view(argv[i]) == "--input") input = argv[i + 1];
      if (std::string_view(argv[i]) == "--output") output = argv[i + 1];
    }
    if (argc != 5 || input.empty() || output.empty()) {
      Die(std::string("usage: ") + argv[0] + " --input FILE --output PREFIX");
    }
  }

  std::string input;
  std::string output;
};

// Runs fn(0) ... fn(kThreads - 1) concurrently and waits for them.
template <typename Fn>
void InParallel(Fn fn) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(fn, i);
}

// Whole lines, each ending in '\n', followed by kPadding zero bytes.
struct Block {
  static constexpr size_t kPadding = 64;

  int64_t index = 0;  // Position among the blocks of the file.
  std::string_view text;
  std::vector<char> storage;
};

// Reads a file front to back and hands its blocks to any number of threads.
class Reader {
 public:
  explicit Reader(const std::string& path) : file_(std::fopen(path.c_str(), "rb")) {
    if (file_ == nullptr) Die("cannot open " + path);
  }
  ~Reader() { std::fclose(file_); }

  bool Next(Block& block) {
    std::lock_guard lock(mutex_);
    std::vector<char>& bytes = block.storage;
    bytes.resize(std::max(bytes.size(), kBlockBytes));
    size_t size = std::fread(bytes.data(), 1, kBlockBytes, file_);
    if (std::ferror(file_)) Die("cannot read the input");
    if (size == 0) return false;
    bytes.resize(size);
    while (bytes.back() != '\n') {
      const int c = std::getc(file_);
      bytes.push_back(c == EOF ? '\n' : c);
    }
    size = bytes.size();
    bytes.resize(size + Block::kPadding);
    block.text = {bytes.data(), size};
    block.index = blocks_read_++;
    return true;
  }

 private:
  static constexpr size_t kBlockBytes = 256 << 10;

  std::mutex mutex_;
  std::FILE* file_;
  int64_t blocks_read_ = 0;
};

// A cursor over the comma-separated integer fields of a block.
class Fields {
 public:
  explicit Fields(const Block& block) : next_(block.text.data()), end_(next_ + block.text.size()) {}

  bool Done() const { return next_ == end_; }

  int64_t Int() {
    int64_t value;
    const auto [stop, error] = std::from_chars(next_, end_, value);
    if (error != std::errc()) Die("malformed event");
    next_ = stop + 1;
    return value;
  }

  void SkipPast(char delimiter) {
    const void* stop = std::memchr(next_, delimiter, end_ - next_);
    if (stop == nullptr) Die("malformed event");
    next_ = static_cast<const char*>(stop) + 1;
  }

 private:
  const char* next_;
  const char* end_;
};

// One buffered output shard.
class Writer {
 public:
  Writer(const std::string& prefix, int shard)
      : path_(prefix + "-" + std::to_string(shard)), file_(std::fopen(path_.c_str(), "wb")) {
    if (file_ == nullptr) Die("cannot create " + path_);
  }
  Writer(const Writer&) = delete;
  ~Writer() {
    Flush();
    if (std::ferror(file_) || std::fclose(file_)) Die("cannot write " + path_);
  }

  template <typename... Parts>
  void Line(const Parts&... parts) {
    (Append(parts), ...);
    buffer_ += '\n';
    if (buffer_.size() >= 256 << 10) Flush();
  }

 private:
  void Append(std::string_view text) { buffer_ += text; }
  void Append(int64_t value) {
    char digits[20];
    buffer_.append(digits, std::to_chars(digits, digits + 20, value).ptr - digits);
  }
  void Flush() {
    std::fwrite(buffer_.data(), 1, buffer_.size(), file_);
    buffer_.clear();
  }

  std::string path_;
  std::FILE* file_;
  std::string buffer_;
};

// Records split by key, finely enough that one partition stays in cache.
inline constexpr int kPartitionBits = 8;
inline constexpr int kPartitions = 1 << kPartitionBits;

template <typename Record>
using Partitions = std::array<std::deque<Record>, kPartitions>;

inline int PartitionOf(int64_t key) {
  return static_cast<uint64_t>(key) * 0xD6E8FEB86659FD93 >> (64 - kPartitionBits);
}

}  // namespace bench
