#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bundle/windowed_codec.h"
#include "joist/harness/batch.h"
#include "joist/model/compact_values.h"
#include "joist/model/layout.h"

namespace joist::internal {

// Divides key-value pairs by key group, so that the runner need not look at them to route them.
class CompactEncoder {
 public:
  // `encoder` writes the coders `wire`, and must outlive this.
  CompactEncoder(WindowedEncoder& encoder, const ValueCoders& wire, int key_groups);

  void Add(const Batch& batch);

  // Roughly what Take() would return.
  size_t bytes() const { return bytes_; }

  // A CompactChunk of all that was added, or nothing.
  std::string Take();

 private:
  struct Element {
    size_t end = 0;  // In elements_.
    OpenPart* group = nullptr;
  };

  void EncodeAndRoute(const Batch& batch);

  WindowedEncoder& encoder_;
  ValueLayout key_layout_;
  std::vector<OpenPart> groups_;
  Timestamp min_timestamp_ = Timestamp::Max();
  size_t bytes_ = 0;

  CompactHeaders headers_;
  ByteWriter header_;
  ByteWriter elements_;  // Of the current batch.
  std::vector<Element> routed_;
};

}  // namespace joist::internal
