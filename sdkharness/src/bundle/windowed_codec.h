// Between batches and the windowed values of the Fn API. Bad input throws HarnessError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bundle/transcoder.h"
#include "joist/harness/batch.h"
#include "joist/model/coder_spec.h"

namespace joist::internal {

// Throws for a coder of windows that are neither global nor intervals.
bool IsGlobal(const CoderSpec& window);

class WindowedDecoder {
 public:
  WindowedDecoder(const ValueCoders& wire, const CoderSpec& native);

  // Reads one windowed value, and adds its element once for each of its windows.
  void Decode(ByteReader& in, Batch& batch);

 private:
  void ReadHeader(ByteReader& in);

  bool is_global_;
  Transcoder transcoder_;
  ByteWriter converted_;
  std::string header_;              // Neighbours often share theirs, which saves parsing it.
  std::vector<ElementInfo> infos_;  // What header_ says.
};

class WindowedEncoder {
 public:
  WindowedEncoder(const ValueCoders& wire, const CoderSpec& native);

  void Encode(const Batch& batch, ByteWriter& out);

  // The two halves of a windowed value. The first moves `run` through all its windows.
  void PutHeader(BatchCursor& run, ByteWriter& out) const;
  void PutElement(const Batch& batch, size_t index, ByteWriter& out) {
    transcoder_.is_identity() ? batch.Encode(index, out) : PutConverted(batch, index, out);
  }

  // `element` is in the native encoding.
  std::string Encode(std::string_view element, const ElementInfo& info) const;

 private:
  void PutConverted(const Batch& batch, size_t index, ByteWriter& out);

  bool is_global_;
  Transcoder transcoder_;
  ByteWriter header_;
  ByteWriter native_;
};

}  // namespace joist::internal
