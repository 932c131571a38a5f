// A runner may put a length prefix around any part of a coder, and another SDK may give a row
// another schema. Typed code sees neither: this converts between the two encodings, as bytes.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "joist/harness/operator.h"
#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"

namespace joist::internal {

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw HarnessError(std::string(result.status().message()));
  return *std::move(result);
}

// Throws HarnessError for coders that differ in more than that, and for bad input.
class Transcoder {
 public:
  Transcoder() = default;  // Changes nothing.
  Transcoder(const CoderSpec& from, const CoderSpec& to);

  bool is_identity() const { return root_ == nullptr; }

  // Converts one value, in the nested context. Requires !is_identity().
  void Convert(ByteReader& in, ByteWriter& out) const;

  // Converts any number of values.
  std::string ConvertAll(std::string values) const;

 private:
  class Node;

  std::shared_ptr<const Node> root_;
};

}  // namespace joist::internal
