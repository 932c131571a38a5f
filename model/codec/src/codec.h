// The pieces from which a ValueCodec is assembled.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/value.h"
#include "joist/model/value_codec.h"
#include "joist/model/wire.h"

namespace joist::internal {

// What the pieces share while they decode one value.
struct Decoding {
  const IterableRestReader* read_rest = nullptr;
  int64_t empty_elements_left = kMaxEmptyElements;
  absl::Status failure;  // Set if the reader failed for a reason other than malformed bytes.
};

class DynamicCodec {
 public:
  virtual ~DynamicCodec() = default;

  virtual absl::Status Encode(const Value& value, CoderContext context, ByteWriter& out) const = 0;

  // The result means nothing if `in` fails.
  virtual Value Decode(ByteReader& in, CoderContext context, Decoding& decoding) const = 0;
};

using CodecPtr = std::shared_ptr<const DynamicCodec>;

// The error for a value that is not what its coder takes.
absl::Status Expected(const std::string& what);

// Null unless `value` is a List of `size` items.
const Value::List* ListOfSize(const Value& value, size_t size);

// scalar_codecs.cc
CodecPtr BytesCodec();
CodecPtr BoolCodec();
CodecPtr Int8Codec();
CodecPtr Int16Codec();
CodecPtr Int32Codec();
CodecPtr Int64Codec();
CodecPtr FloatCodec();
CodecPtr DoubleCodec();
CodecPtr TimestampCodec();
CodecPtr IntervalWindowCodec();
CodecPtr PaneCodec();
CodecPtr PaneWithMetadataCodec();

// composite_codecs.cc

// The parts in turn. Only the last one is in the tuple's own context.
CodecPtr TupleCodec(std::vector<CodecPtr> parts);
CodecPtr IterableCodec(CodecPtr element);
CodecPtr StateBackedIterableCodec(CodecPtr element);

// A boolean, which is `flag_if_present` if and only if a value follows.
CodecPtr OptionalCodec(CodecPtr inner, bool flag_if_present = true);
CodecPtr LengthPrefixCodec(CodecPtr inner);
CodecPtr AlwaysNestedCodec(CodecPtr inner);

// A List of `constants` and one more item, which alone is encoded.
CodecPtr ConstantPrefixCodec(Value::List constants, CodecPtr last);

// row_codec.cc. The payloads are a Schema and a SchemaCoderPayload.
absl::StatusOr<CodecPtr> RowCodec(const std::string& payload);
absl::StatusOr<CodecPtr> SchemaCodec(const std::string& payload);

}  // namespace joist::internal
