#include "io/compressor.h"

#include <zlib.h>
#include <zstd.h>

#include <new>
#include <stdexcept>
#include <string>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr size_t kStepBytes = size_t{64} << 10;

class GzipCompressor final : public Compressor {
 public:
  GzipCompressor() {
    constexpr int kWithGzipHeader = 16;
    constexpr int kUsualMemoryLevel = 8;
    if (deflateInit2(&state_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                     kUsualMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~GzipCompressor() override { deflateEnd(&state_); }

 private:
  std::string_view Compress(std::string_view bytes, bool is_last) override {
    output_.clear();
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    state_.avail_in = static_cast<uInt>(bytes.size());
    do {
      state_.next_out = reinterpret_cast<Bytef*>(step_.data());
      state_.avail_out = kStepBytes;
      deflate(&state_, is_last ? Z_FINISH : Z_NO_FLUSH);  // Cannot fail in a valid state.
      output_.append(step_.data(), kStepBytes - state_.avail_out);
    } while (state_.avail_out == 0);
    return output_;
  }

  z_stream state_{};
  std::string step_ = std::string(kStepBytes, '\0');
  std::string output_;
};

class ZstdCompressor final : public Compressor {
 public:
  ZstdCompressor() : state_(ZSTD_createCCtx()) {
    if (state_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(state_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdCompressor() override { ZSTD_freeCCtx(state_); }

 private:
  std::string_view Compress(std::string_view bytes, bool is_last) override {
    output_.clear();
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    size_t unflushed = 0;
    do {
      output_.resize(output_.size() + kStepBytes);
      ZSTD_outBuffer out{output_.data(), output_.size(), output_.size() - kStepBytes};
      unflushed = ZSTD_compressStream2(state_, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(unflushed) != 0) {
        throw std::runtime_error(Format("cannot compress: {}", ZSTD_getErrorName(unflushed)));
      }
      output_.resize(out.pos);
    } while (is_last ? unflushed > 0 : in.pos < in.size);
    return output_;
  }

  ZSTD_CCtx* state_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Compressor> CompressorFor(std::string_view name) {
  if (name.ends_with(".gz")) return std::make_unique<GzipCompressor>();
  if (name.ends_with(".zst")) return std::make_unique<ZstdCompressor>();
  return nullptr;
}

}  // namespace joist::internal
