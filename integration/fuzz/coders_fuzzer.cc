// An input is a coder and then bytes to read with it. Every reader may refuse them. Where the
// dynamic codec accepts them, it is the reference for the layouts, the rows and the transcoder.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/stubs/logging.h>

#include "bundle/transcoder.h"
#include "joist/model/check.h"
#include "joist/model/layout.h"
#include "joist/model/row_coder.h"
#include "joist/model/row_converter.h"
#include "joist/model/standard_coders.h"
#include "joist/model/value_codec.h"

namespace joist::internal {
namespace {

struct CoderForm {
  urn::Urn urn;
  int components = 0;
  bool has_payload = false;
};

// make_seeds.py relies on this order. Typed code knows the first kTypedForms.
constexpr size_t kTypedForms = 10;
constexpr auto kForms = std::to_array<CoderForm>({
    {urn::kBytesCoder},
    {urn::kStringCoder},
    {urn::kBoolCoder},
    {urn::kVarintCoder},
    {urn::kDoubleCoder},
    {urn::kIntervalWindowCoder},
    {urn::kKvCoder, 2},
    {urn::kIterableCoder, 1},
    {urn::kNullableCoder, 1},
    {urn::kLengthPrefixCoder, 1},
    {urn::kStateBackedIterableCoder, 1},
    {urn::kShardedKeyCoder, 1},
    {urn::kGlobalWindowCoder},
    {urn::kCustomWindowCoder, 1},
    {urn::kWindowedValueCoder, 2},
    {urn::kWindowedValueCoderV2, 2},
    {urn::kParamWindowedValueCoder, 2, true},
    {urn::kTimerCoder, 2},
    {urn::kTimerCoderV2, 2},
    {urn::kRowCoder, 0, true},
    {urn::kSchemaCoder, 0, true},
    {"fuzz:coder:unknown"},
});

// A byte for its form, then its payload with a length, then its components.
CoderSpec GetCoder(ByteReader& in, int depth) {
  const CoderForm& form = kForms[depth > kMaxCoderDepth ? 0 : in.GetByte() % kForms.size()];
  CoderSpec coder{.urn = form.urn};
  if (form.has_payload) coder.payload = in.GetBytes();
  for (int i = 0; i < form.components; ++i) coder.components.push_back(GetCoder(in, depth + 1));
  return coder;
}

// A pane can be written with indexes that its timing rules out, and those do not survive.
bool IsSame(const Value& a, const Value& b) {
  if (a.data.index() != b.data.index()) return false;
  if (const auto* items = std::get_if<Value::List>(&a.data)) {
    return std::ranges::equal(*items, std::get<Value::List>(b.data), IsSame);
  }
  if (const auto* pane = std::get_if<PaneInfo>(&a.data)) {
    const auto& other = std::get<PaneInfo>(b.data);
    return FlagsOfPane(*pane) == FlagsOfPane(other) &&
           (pane->timing == PaneInfo::Timing::kUnknown || pane->index == other.index);
  }
  if (const auto* number = std::get_if<double>(&a.data)) {
    return Codec<double>::Same(*number, std::get<double>(b.data));
  }
  return a == b;
}

const Value::List& ItemsOf(const Value& value) { return std::get<Value::List>(value.data); }

bool DecodesTo(const ValueCodec& codec, std::string_view bytes, const Value& expected,
               CoderContext context = CoderContext::kNested) {
  const absl::StatusOr<Value> value = codec.Decode(bytes, context);
  return value.ok() && IsSame(*value, expected);
}

void CheckRoundTrip(const ValueCodec& codec, const Value& value) {
  for (const CoderContext context : {CoderContext::kNested, CoderContext::kOuter}) {
    const absl::StatusOr<std::string> bytes = codec.Encode(value, context);
    JOIST_CHECK(bytes.ok(), bytes.status().ToString());
    JOIST_CHECK(DecodesTo(codec, *bytes, value, context), "a value changed in a round trip");
  }
}

// What the dynamic codec made of the start of some bytes.
struct Decoded {
  Value value;
  std::string_view bytes;
};

void CheckValueLayout(const CoderSpec& coder, std::string_view bytes,
                      const std::optional<Decoded>& decoded) {
  const absl::StatusOr<ValueLayout> layout = ValueLayout::For(coder);
  if (!layout.ok()) return;
  ByteReader in(bytes);
  const std::string_view skipped = layout->Read(in);
  JOIST_CHECK(!decoded || (in.ok() && skipped == decoded->bytes), "skip and decode disagree");
}

// The runner takes fewer copies of the global window than the codec does.
bool HasManyWindows(const Value& windows) { return ItemsOf(windows).size() > 1'000; }

void CheckWindowedLayout(const CoderSpec& coder, std::string_view bytes,
                         const std::optional<Decoded>& decoded) {
  const auto layout = WindowedValueLayout::For({coder.components[0], coder.components[1]});
  if (!layout.ok()) return;
  ByteReader in(bytes);
  WindowedValueView view;
  layout->Read(in, view);
  if (!decoded || HasManyWindows(ItemsOf(decoded->value)[1])) return;

  const Value::List& parts = ItemsOf(decoded->value);
  JOIST_CHECK(in.ok() && view.bytes == decoded->bytes, "a windowed value ends elsewhere");
  JOIST_CHECK(Value{view.timestamp} == parts[0] && Value{view.pane} == parts[2] &&
                  view.windows.size() == ItemsOf(parts[1]).size(),
              "a windowed value has another header");
  JOIST_CHECK(DecodesTo(ValueCodec::For(coder.components[0]).value(), view.element, parts[3]),
              "a windowed value has another element");
}

void CheckTimerLayout(const CoderSpec& coder, std::string_view bytes,
                      const std::optional<Decoded>& decoded) {
  const auto layout = TimerLayout::For(coder.components[0], coder.components[1]);
  if (!layout.ok()) return;
  ByteReader in(bytes);
  TimerView timer;
  layout->Read(in, timer);
  if (decoded && !HasManyWindows(ItemsOf(decoded->value)[2])) {
    JOIST_CHECK(in.ok() && in.Since(bytes.data()) == decoded->bytes, "a timer ends elsewhere");
    JOIST_CHECK(timer.clear == ItemsOf(decoded->value)[3].is_null(), "a timer has another flag");
  }
  if (!in.ok()) return;

  ByteWriter out;
  PutTimer(out, timer);
  ByteReader written(out.view());
  TimerView again;
  layout->Read(written, again);
  JOIST_CHECK(written.ok() && written.done() && again.key == timer.key && again.tag == timer.tag &&
                  again.fire_time == timer.fire_time && again.hold_time == timer.hold_time,
              "a timer changed in a round trip");
}

// The dynamic codec takes a prefix around a coder that is too deep for plain bytes.
bool IsTyped(const CoderSpec& coder, int depth = 1) {
  if (depth > kMaxCoderDepth) return false;
  const auto is_typed = [&](const CoderSpec& part) { return IsTyped(part, depth + 1); };
  const auto has_urn = [&](const CoderForm& form) { return coder.urn == form.urn; };
  return std::any_of(kForms.begin(), kForms.begin() + kTypedForms, has_urn) &&
         std::ranges::all_of(coder.components, is_typed);
}

CoderSpec WithoutPrefixes(const CoderSpec& coder) {
  if (coder.urn == urn::kLengthPrefixCoder) return WithoutPrefixes(coder.components[0]);
  CoderSpec bare{.urn = coder.urn};
  for (const CoderSpec& part : coder.components) bare.components.push_back(WithoutPrefixes(part));
  return bare;
}

// There and back, as between a runner's coder and typed code's.
void CheckTranscoder(const CoderSpec& coder, std::string_view bytes,
                     const std::optional<Decoded>& decoded) {
  const CoderSpec bare = WithoutPrefixes(coder);
  const absl::StatusOr<ValueCodec> bare_codec = ValueCodec::For(bare);
  if (!ValueLayout::For(coder).ok() || !bare_codec.ok()) return;
  try {
    const std::string there =
        Transcoder(coder, bare).ConvertAll(std::string(decoded ? decoded->bytes : bytes));
    if (!decoded) return;
    JOIST_CHECK(DecodesTo(*bare_codec, there, decoded->value), "dropping prefixes changed it");
    const std::string back = Transcoder(bare, coder).ConvertAll(there);
    JOIST_CHECK(DecodesTo(ValueCodec::For(coder).value(), back, decoded->value),
                "adding prefixes changed it");
  } catch (const HarnessError& error) {
    JOIST_CHECK(!decoded, error.what());
  }
}

struct Stop {
  static constexpr std::array kFieldNames{"a", "b"};

  int16_t number = 0;
  std::optional<std::string> name;
};

struct TypedRow {
  static constexpr std::array kFieldNames{"a", "b", "c", "d", "e", "f"};

  std::optional<int32_t> number;
  std::optional<float> real;
  std::optional<std::vector<std::optional<Stop>>> stops;
  std::optional<std::map<std::string, int8_t>> map;
  std::optional<Timestamp> time;
  std::optional<bool> flag;
};

struct TypedValue {
  int32_t number = 0;
  double real = 0;
  std::optional<Bytes> bytes;
  std::vector<IntervalWindow> windows;
  std::map<std::string, bool> map;
  std::array<Timestamp, 2> times;
};

// What typed code writes, its portable coder describes.
template <typename T>
void CheckTyped(std::string_view bytes) {
  static const ValueCodec kCodec = ValueCodec::For(Codec<T>::Spec()).value();
  ByteReader in(bytes);
  const T typed = Decode<T>(in);
  if (!in.ok()) return;
  ByteWriter out;
  Encode(typed, out);
  const absl::StatusOr<Value> value = kCodec.Decode(out.view(), CoderContext::kNested);
  JOIST_CHECK(value.ok(), value.status().ToString());
  const std::string portable = kCodec.Encode(*value, CoderContext::kNested).value();
  ByteReader again(portable);
  JOIST_CHECK(Codec<T>::Same(typed, Decode<T>(again)) && again.ok() && again.done(),
              "a typed value changed in a round trip");
}

void CheckConversion(const RowType& row, std::string_view bytes) {
  static const RowType kTarget = FieldCodec<TypedRow>::Type();
  const absl::StatusOr<RowConverter> converter = RowConverter::Between(row, kTarget);
  if (!converter.ok()) return;
  ByteReader in(bytes);
  ByteWriter out;
  if (!converter->Convert(in, out).ok() || !in.ok()) return;
  ByteReader converted(out.view());
  Decode<TypedRow>(converted);
  JOIST_CHECK(converted.ok() && converted.done(), "a converted row is not of its new type");
}

// The two readers of schemas may differ on a message that repeats a field, so the bytes are
// compared under the schema as it is written again.
void CheckRow(const RowType& row, std::string_view bytes) {
  const CoderSpec coder = RowCoderSpec(row);
  const std::optional<RowType> again = ParseRowSchema(coder.payload);
  JOIST_CHECK(again == row, "a schema changed in a round trip");
  CheckConversion(row, bytes);

  ByteReader skipped(bytes);
  SkipRow(row, skipped);
  const absl::StatusOr<ValueCodec> codec = ValueCodec::For(coder);
  ByteReader in(bytes);
  if (!codec.ok() || !codec->DecodeNext(in).ok()) return;
  JOIST_CHECK(skipped.ok() && skipped.position() == in.position(), "a row ends elsewhere");
}

void CheckCoder(const CoderSpec& coder, std::string_view bytes) {
  const absl::StatusOr<ValueCodec> codec = ValueCodec::For(coder);
  if (!codec.ok()) return;
  std::optional<Decoded> decoded;
  ByteReader in(bytes);
  if (absl::StatusOr<Value> value = codec->DecodeNext(in); value.ok()) {
    decoded = {*std::move(value), in.Since(bytes.data())};
    CheckRoundTrip(*codec, decoded->value);
  }

  CheckValueLayout(coder, bytes, decoded);
  if (coder.urn == urn::kWindowedValueCoder) CheckWindowedLayout(coder, bytes, decoded);
  if (coder.urn == urn::kTimerCoder) CheckTimerLayout(coder, bytes, decoded);
  if (IsTyped(coder)) CheckTranscoder(coder, bytes, decoded);
}

void CheckInput(std::string_view input) {
  ByteReader in(input);
  const CoderSpec coder = GetCoder(in, 1);
  const std::string_view bytes = in.GetRaw(in.remaining());
  CheckCoder(coder, bytes);
  if (const std::optional<RowType> row = RowTypeOf(coder)) CheckRow(*row, bytes);
  CheckTyped<TypedValue>(bytes);
  CheckTyped<TypedRow>(bytes);
}

}  // namespace
}  // namespace joist::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer silencer;  // It logs each string that is not UTF-8.
  joist::internal::CheckInput({reinterpret_cast<const char*>(data), size});
  return 0;
}
