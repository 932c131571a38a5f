// Encodes and decodes by any standard coder. It builds an object per value, so it suits tools and
// tests. The runner's hot paths use layout.h instead.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/value.h"

namespace joist::internal {

enum class CoderContext : uint8_t {
  kNested,  // More may follow, so the encoding shows where it ends. All streams use this.
  kOuter,   // The value runs to the end of the bytes, so a final string has no length.
};

// Returns all the encoded elements that a state-backed iterable left behind `token`.
using IterableRestReader = std::function<absl::StatusOr<std::string>(std::string_view token)>;

class DynamicCodec;

// Immutable, and cheap to copy.
class ValueCodec {
 public:
  // Fails for a malformed coder, or one that is neither standard nor inside a length prefix.
  static absl::StatusOr<ValueCodec> For(const CoderSpec& coder);

  // Fails if `value` does not have the shape that value.h gives for the coder.
  absl::StatusOr<std::string> Encode(const Value& value, CoderContext context) const;

  // `bytes` must be exactly one value. Without `read_rest`, a token is an error.
  absl::StatusOr<Value> Decode(std::string_view bytes, CoderContext context,
                               const IterableRestReader& read_rest = {}) const;

  // Reads the next value of a stream.
  absl::StatusOr<Value> DecodeNext(ByteReader& in, const IterableRestReader& read_rest = {}) const;

 private:
  ValueCodec(std::string urn, std::shared_ptr<const DynamicCodec> root)
      : urn_(std::move(urn)), root_(std::move(root)) {}

  absl::StatusOr<Value> Read(ByteReader& in, CoderContext context,
                             const IterableRestReader& read_rest) const;

  std::string urn_;
  std::shared_ptr<const DynamicCodec> root_;
};

}  // namespace joist::internal
