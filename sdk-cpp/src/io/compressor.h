#pragma once

#include <memory>
#include <string_view>

namespace joist::internal {

// Both methods give the next bytes of the compressed file, valid until the next call.
class Compressor {
 public:
  Compressor() = default;
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  virtual ~Compressor() = default;

  std::string_view Add(std::string_view bytes) { return Compress(bytes, /*is_last=*/false); }
  std::string_view Finish() { return Compress({}, /*is_last=*/true); }

 private:
  virtual std::string_view Compress(std::string_view bytes, bool is_last) = 0;
};

// For a name that ends in ".gz" or ".zst". Null for any other.
std::unique_ptr<Compressor> CompressorFor(std::string_view name);

}  // namespace joist::internal
