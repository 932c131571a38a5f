#include "io/decoders.h"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;

class FileStream final : public ChunkStream {
 public:
  explicit FileStream(InputFile& file) : file_(file) {}

  std::string_view Next() override {
    const size_t count = file_.ReadAt(offset_, chunk_);
    offset_ += static_cast<int64_t>(count);
    return {chunk_.data(), count};
  }

 private:
  InputFile& file_;
  int64_t offset_ = 0;
  std::string chunk_ = std::string(kChunkBytes, '\0');
};

// Feeds one stream through a library's converter.
class DecodingStream : public ChunkStream {
 public:
  DecodingStream(std::unique_ptr<ChunkStream> source, std::string format)
      : source_(std::move(source)), format_(std::move(format)) {}
  DecodingStream(const DecodingStream&) = delete;
  DecodingStream& operator=(const DecodingStream&) = delete;

  std::string_view Next() final {
    while (true) {
      const size_t available = pending_.size();
      if (const size_t count = Decode(pending_, output_)) return {output_.data(), count};
      if (pending_.size() < available || Refill()) continue;
      if (pending_.empty() && is_at_boundary_) return {output_.data(), Flush(output_)};
      throw DecodingError(Format("the {} data is cut short", format_));
    }
  }

 protected:
  // Takes what it can from `input`, and returns how much of `output` it has filled.
  virtual size_t Decode(std::string_view& input, std::span<char> output) = 0;

  // At the end of the input, gives what was held back in case more came.
  virtual size_t Flush(std::span<char> /*output*/) { return 0; }

  const std::string& format() const { return format_; }

  bool is_at_boundary_ = true;  // Whether the input may end here.

 private:
  bool Refill() {
    const std::string_view chunk = source_->Next();
    input_.erase(0, input_.size() - pending_.size());
    input_ += chunk;
    pending_ = input_;
    return !chunk.empty();
  }

  std::unique_ptr<ChunkStream> source_;
  std::string format_;
  std::string input_;
  std::string_view pending_ = input_;  // The end of input_, which is not yet decoded.
  std::string output_ = std::string(kChunkBytes, '\0');
};

class GzipStream final : public DecodingStream {
 public:
  explicit GzipStream(std::unique_ptr<ChunkStream> packed)
      : DecodingStream(std::move(packed), "gzip") {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  size_t Decode(std::string_view& input, std::span<char> output) override {
    if (is_at_boundary_) {
      // Tools that write whole blocks pad the last member with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return 0;
      inflateReset(&state_);
    }
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<uInt>(input.size());
    state_.next_out = reinterpret_cast<Bytef*>(output.data());
    state_.avail_out = static_cast<uInt>(output.size());
    const int outcome = inflate(&state_, Z_NO_FLUSH);
    if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR) {
      throw DecodingError(Format("the gzip data is damaged: {}",
                                 state_.msg != nullptr ? state_.msg : zError(outcome)));
    }
    is_at_boundary_ = outcome == Z_STREAM_END;
    input.remove_prefix(input.size() - state_.avail_in);
    return output.size() - state_.avail_out;
  }

  z_stream state_{};
};

class ZstdStream final : public DecodingStream {
 public:
  explicit ZstdStream(std::unique_ptr<ChunkStream> packed)
      : DecodingStream(std::move(packed), "zstd"), state_(ZSTD_createDCtx()) {
    if (state_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdStream() override { ZSTD_freeDCtx(state_); }

 private:
  size_t Decode(std::string_view& input, std::span<char> output) override {
    if (is_at_boundary_ && input.empty()) return 0;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t outcome = ZSTD_decompressStream(state_, &out, &in);
    if (ZSTD_isError(outcome) != 0) {
      throw DecodingError(
          Format("the zstd data cannot be unpacked: {}", ZSTD_getErrorName(outcome)));
    }
    is_at_boundary_ = outcome == 0;
    input.remove_prefix(in.pos);
    return out.pos;
  }

  ZSTD_DCtx* state_;
};

// Null for an unknown encoding.
iconv_t OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter;
}

class ConvertingStream final : public DecodingStream {
 public:
  ConvertingStream(std::unique_ptr<ChunkStream> text, const std::string& encoding)
      : DecodingStream(std::move(text), encoding), converter_(OpenConverter(encoding)) {
    if (converter_ == nullptr) {
      throw DecodingError(Format("this machine's iconv cannot convert from {}", encoding));
    }
  }
  ~ConvertingStream() override { iconv_close(converter_); }

 private:
  size_t Decode(std::string_view& input, std::span<char> output) override {
    char* in = const_cast<char*>(input.data());
    size_t in_left = input.size();
    char* out = output.data();
    size_t out_left = output.size();
    const bool is_invalid =
        iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
        errno == EILSEQ;
    // What precedes the fault goes out first, so that the error has the right line.
    if (is_invalid && out_left == output.size()) {
      throw DecodingError(Format("the text is not valid {}", format()));
    }
    input.remove_prefix(input.size() - in_left);
    return output.size() - out_left;
  }

  // In encodings such as windows-1258, each letter waits for an accent that may follow it.
  size_t Flush(std::span<char> output) override {
    char* out = output.data();
    size_t out_left = output.size();
    iconv(converter_, nullptr, nullptr, &out, &out_left);
    return output.size() - out_left;
  }

  iconv_t converter_;
};

}  // namespace

std::unique_ptr<ChunkStream> StreamOf(InputFile& file) {
  return std::make_unique<FileStream>(file);
}

std::unique_ptr<ChunkStream> UnpackGzip(std::unique_ptr<ChunkStream> packed) {
  return std::make_unique<GzipStream>(std::move(packed));
}

std::unique_ptr<ChunkStream> UnpackZstd(std::unique_ptr<ChunkStream> packed) {
  return std::make_unique<ZstdStream>(std::move(packed));
}

bool IsKnownEncoding(const std::string& encoding) {
  iconv_t converter = OpenConverter(encoding);
  if (converter != nullptr) iconv_close(converter);
  return converter != nullptr;
}

std::unique_ptr<ChunkStream> ConvertToUtf8(std::unique_ptr<ChunkStream> text,
                                           const std::string& encoding) {
  return std::make_unique<ConvertingStream>(std::move(text), encoding);
}

}  // namespace joist::internal
