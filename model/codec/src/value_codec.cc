#include "joist/model/value_codec.h"

#include <vector>

#include "codec.h"
#include "joist/model/format.h"
#include "joist/model/standard_coders.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

CodecPtr WindowedValueCodec(const CodecPtr& element, const CodecPtr& window, const CodecPtr& pane) {
  return TupleCodec({TimestampCodec(), IterableCodec(window), pane, element});
}

// The flag before the firing says whether the timer is cleared.
CodecPtr TimerCodec(const CodecPtr& key, const CodecPtr& window, const CodecPtr& pane) {
  const CodecPtr firing = TupleCodec({TimestampCodec(), TimestampCodec(), pane});
  return TupleCodec(
      {key, BytesCodec(), IterableCodec(window), OptionalCodec(firing, /*flag_if_present=*/false)});
}

// The payload is a windowed value, whose timestamp, windows and pane every element gets.
absl::StatusOr<CodecPtr> ParamWindowedValueCodec(const CodecPtr& element, const CodecPtr& window,
                                                 const std::string& payload) {
  constexpr int64_t kMostEmptyWindows = 1'024;  // Every element gets a copy of each.
  const IterableRestReader no_state;
  Decoding decoding{.read_rest = &no_state, .empty_elements_left = kMostEmptyWindows};
  ByteReader in(payload);
  const CodecPtr header = TupleCodec({TimestampCodec(), IterableCodec(window), PaneCodec()});
  Value constants = header->Decode(in, CoderContext::kNested, decoding);
  if (!in.ok()) {
    return absl::InvalidArgumentError(
        "the payload of a param_windowed_value coder is not a windowed value");
  }
  return ConstantPrefixCodec(std::get<Value::List>(std::move(constants.data)), element);
}

absl::StatusOr<CodecPtr> Assemble(CoderKind kind, const std::vector<CodecPtr>& parts,
                                  const std::string& payload) {
  switch (kind) {
    case CoderKind::kBytes:
    case CoderKind::kString:
      return BytesCodec();
    case CoderKind::kBool:
      return BoolCodec();
    case CoderKind::kVarint:
      return Int64Codec();
    case CoderKind::kDouble:
      return DoubleCodec();
    case CoderKind::kKv:
    case CoderKind::kGlobalWindow:
      return TupleCodec(parts);
    case CoderKind::kIterable:
      return IterableCodec(parts[0]);
    case CoderKind::kStateBackedIterable:
      return StateBackedIterableCodec(parts[0]);
    case CoderKind::kNullable:
      return OptionalCodec(parts[0]);
    case CoderKind::kShardedKey:
      return TupleCodec({BytesCodec(), AlwaysNestedCodec(parts[0])});
    case CoderKind::kLengthPrefix:
      return LengthPrefixCodec(parts[0]);
    case CoderKind::kIntervalWindow:
      return IntervalWindowCodec();
    case CoderKind::kCustomWindow:
      return TupleCodec({TimestampCodec(), parts[0]});
    case CoderKind::kWindowedValue:
      return WindowedValueCodec(parts[0], parts[1], PaneCodec());
    case CoderKind::kWindowedValueV2:
      return WindowedValueCodec(parts[0], parts[1], PaneWithMetadataCodec());
    case CoderKind::kParamWindowedValue:
      return ParamWindowedValueCodec(parts[0], parts[1], payload);
    case CoderKind::kTimer:
      return TimerCodec(parts[0], parts[1], PaneCodec());
    case CoderKind::kTimerV2:
      return TimerCodec(parts[0], parts[1], PaneWithMetadataCodec());
    case CoderKind::kRow:
      return RowCodec(payload);
    case CoderKind::kSchema:
      break;
  }
  return SchemaCodec(payload);
}

absl::StatusOr<CodecPtr> Compile(const CoderSpec& coder, int depth) {
  JOIST_RETURN_IF_ERROR(CheckCoderDepth(depth));
  JOIST_ASSIGN_OR_RETURN(const CoderKind kind, KindOfCoder(coder));
  std::vector<CodecPtr> parts;
  for (const CoderSpec& component : coder.components) {
    const absl::StatusOr<CodecPtr> part = Compile(component, depth + 1);
    if (!part.ok() && kind != CoderKind::kLengthPrefix) return part.status();
    parts.push_back(part.ok() ? *part : BytesCodec());
  }
  return Assemble(kind, parts, coder.payload);
}

}  // namespace

absl::StatusOr<ValueCodec> ValueCodec::For(const CoderSpec& coder) {
  JOIST_ASSIGN_OR_RETURN(CodecPtr root, Compile(coder, 1));
  return ValueCodec(coder.urn, std::move(root));
}

absl::StatusOr<std::string> ValueCodec::Encode(const Value& value, CoderContext context) const {
  ByteWriter out;
  const absl::Status status = root_->Encode(value, context, out);
  if (status.ok()) return out.Release();
  return absl::InvalidArgumentError(
      Format("cannot encode a value with '{}': {}", urn_, status.message()));
}

absl::StatusOr<Value> ValueCodec::Decode(std::string_view bytes, CoderContext context,
                                         const IterableRestReader& read_rest) const {
  ByteReader in(bytes);
  absl::StatusOr<Value> value = Read(in, context, read_rest);
  if (!value.ok() || in.done()) return value;
  return absl::InvalidArgumentError(
      Format("{} bytes are left over after a value of '{}'", in.remaining(), urn_));
}

absl::StatusOr<Value> ValueCodec::DecodeNext(ByteReader& in,
                                             const IterableRestReader& read_rest) const {
  return Read(in, CoderContext::kNested, read_rest);
}

absl::StatusOr<Value> ValueCodec::Read(ByteReader& in, CoderContext context,
                                       const IterableRestReader& read_rest) const {
  Decoding decoding{.read_rest = &read_rest};
  Value value = root_->Decode(in, context, decoding);
  JOIST_RETURN_IF_ERROR(decoding.failure);
  if (in.ok()) return value;
  return absl::InvalidArgumentError(Format("a value of '{}' is cut short or malformed", urn_));
}

}  // namespace joist::internal
