// The coders and cases for which Beam has no examples.

#include "joist/model/value_codec.h"

#include <google/protobuf/text_format.h>

#include "beam/schema.pb.h"
#include "joist/model/layout.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

constexpr CoderContext kNested = CoderContext::kNested;
constexpr CoderContext kOuter = CoderContext::kOuter;

CoderSpec Global() { return Coder(urn::kGlobalWindowCoder); }
CoderSpec String() { return Coder(urn::kStringCoder); }

CoderSpec Row(const std::string& schema_text) {
  pipeline_pb::Schema schema;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(schema_text, &schema));
  return {.urn = urn::kRowCoder, .payload = schema.SerializeAsString()};
}

absl::StatusOr<Value> Decode(const CoderSpec& coder, std::string_view hex,
                             const IterableRestReader& read_rest = {}) {
  return Unwrap(ValueCodec::For(coder)).Decode(Hex(hex), kNested, read_rest);
}

std::string EncodingError(const CoderSpec& coder, const Value& value) {
  return ErrorOf(Unwrap(ValueCodec::For(coder)).Encode(value, kNested));
}

void CheckEncoding(const CoderSpec& coder, const Value& value, std::string_view hex,
                   CoderContext context = kNested) {
  CAPTURE(coder.urn, hex);
  const ValueCodec codec = Unwrap(ValueCodec::For(coder));
  CHECK(Unwrap(codec.Encode(value, context)) == Hex(hex));
  CHECK(Show(Unwrap(codec.Decode(Hex(hex), context))) == Show(value));
}

TEST_CASE("the outer context reaches a final string, except in a sharded key") {
  CheckEncoding(Coder(urn::kNullableCoder, {String()}), Text("a"), "01 61", kOuter);
  CheckEncoding(Coder(urn::kWindowedValueCoder, {String(), Global()}),
                ListOf({Millis(1), ListOf({ListOf({})}), Value{PaneInfo()}, Text("a")}),
                "8000000000000001 00000001 0f 61", kOuter);
  CheckEncoding(Coder(urn::kShardedKeyCoder, {String()}), ListOf({Text("s"), Text("k")}),
                "0173 016b", kOuter);
}

TEST_CASE("an unknown coder is opaque bytes inside a length prefix, and an error outside one") {
  const CoderSpec unknown = Coder(urn::kKvCoder, {String(), Coder("my:coder")});

  CheckEncoding(Coder(urn::kLengthPrefixCoder, {unknown}), Text("abc"), "03 616263");
  CHECK_THAT(ErrorOf(ValueCodec::For(unknown)), HasText("'my:coder'"));
}

TEST_CASE("a length prefix must hold exactly one value") {
  CHECK_FALSE(Decode(Coder(urn::kLengthPrefixCoder, {Coder(urn::kVarintCoder)}), "02 01 01").ok());
}

TEST_CASE("the v2 coders keep element metadata") {
  const Value windows = ListOf({ListOf({})});
  const Value plain = ListOf({Value{PaneInfo()}, Value()});
  const Value marked = ListOf({Value{PaneInfo()}, Text("\x08\x02")});
  const CoderSpec windowed = Coder(urn::kWindowedValueCoderV2, {String(), Global()});
  const CoderSpec timer = Coder(urn::kTimerCoderV2, {String(), Global()});
  const char* const timer_hex = "016b 00 00000001 00 8000000000000002 8000000000000001 8f 020802";

  CheckEncoding(windowed, ListOf({Millis(1), windows, plain, Text("a")}),
                "8000000000000001 00000001 0f 0161");
  CheckEncoding(windowed, ListOf({Millis(1), windows, marked, Text("a")}),
                "8000000000000001 00000001 8f 020802 0161");
  CheckEncoding(timer,
                ListOf({Text("k"), Text(""), windows, ListOf({Millis(2), Millis(1), marked})}),
                timer_hex);

  const std::string stream = Hex(timer_hex) + "rest";
  ByteReader in(stream);
  CHECK(Unwrap(ValueLayout::For(timer)).Read(in) == Hex(timer_hex));
}

TEST_CASE("the rest of an iterable needs a state-backed coder and readable state") {
  const char* const hex = "ffffffff 01 0161 ffffffffffffffffff01 0174";
  const CoderSpec backed = Coder(urn::kStateBackedIterableCoder, {String()});
  const auto whole = [](std::string_view) { return Hex("0162"); };
  const auto cut_short = [](std::string_view) { return Hex("0262"); };
  const auto lost = [](std::string_view) { return absl::UnavailableError("lost"); };

  CHECK(Unwrap(Decode(backed, hex, whole)) == ListOf({Text("a"), Text("b")}));
  CHECK_THAT(ErrorOf(Decode(backed, hex, cut_short)), HasText("malformed"));
  CHECK(ErrorOf(Decode(backed, hex, lost)) == "lost");
  CHECK_THAT(ErrorOf(Decode(backed, hex)), HasText("nothing was given to read it"));
  CHECK_THAT(ErrorOf(Decode(Coder(urn::kIterableCoder, {String()}), hex, whole)),
             HasText("malformed"));
}

TEST_CASE("elements that take no bytes are bounded over the whole value") {
  const CoderSpec coder = Coder(urn::kIterableCoder, {Coder(urn::kIterableCoder, {Global()})});

  CHECK_FALSE(Decode(coder, "00000002 00080001 00080001").ok());
}

TEST_CASE("an element that takes no bytes counts for all the values in it") {
  const CoderSpec pair = Coder(urn::kKvCoder, {Global(), Global()});
  CHECK(Decode(Coder(urn::kIterableCoder, {pair}), "00000100").ok());
  CHECK_FALSE(Decode(Coder(urn::kIterableCoder, {pair}), "00080000").ok());

  CoderSpec in_many_windows = Coder(urn::kParamWindowedValueCoder, {Global(), Global()});
  in_many_windows.payload = Hex("8000000000000000 00000400 0f");
  CHECK_FALSE(Decode(Coder(urn::kIterableCoder, {in_many_windows}), "00010000").ok());
  in_many_windows.payload = Hex("8000000000000000 00080000 0f");
  CHECK_FALSE(ValueCodec::For(in_many_windows).ok());
}

TEST_CASE("a null in a logical type's representation is not a null field") {
  const CoderSpec coder = Row(
      "fields { type { logical_type { representation { atomic_type: INT64 nullable: true } } } }");

  CheckEncoding(coder, ListOf({Value()}), "01 00 00");
}

TEST_CASE("narrow integers keep their sign and their range") {
  const CoderSpec coder = Row(R"(fields { name: "tiny" type { atomic_type: BYTE } }
                                 fields { name: "small" type { atomic_type: INT16 } }
                                 fields { name: "medium" type { atomic_type: INT32 } })");
  const Value row = ListOf({Int(-1), Int(-2), Int(-3)});

  CheckEncoding(coder, row, "03 00 ff fffe fdffffff0f");
  CHECK(Unwrap(Decode(coder, "03 00 ff fffe fdffffffffffffffff01")) == row);
  CHECK_FALSE(Decode(coder, "03 00 ff fffe 8080808010").ok());
  CHECK_THAT(EncodingError(coder, ListOf({Int(0), Int(40'000), Int(0)})),
             HasText("field 'small': expected a 16-bit integer"));
}

TEST_CASE("the bitmap of nulls follows encoding positions") {
  const CoderSpec coder = Row(R"(
      encoding_positions_set: true
      fields { name: "a" encoding_position: 1 type { atomic_type: INT64 } }
      fields { name: "b" encoding_position: 0 type { atomic_type: INT64 nullable: true } })");

  CheckEncoding(coder, ListOf({Int(7), Value()}), "02 0101 07");
  CHECK_FALSE(Decode(coder, "02 0102 07").ok());
  CHECK_THAT(EncodingError(coder, ListOf({Value(), Int(7)})), HasText("field 'a'"));
}

TEST_CASE("a bitmap of nulls may span bytes, or lack trailing zeros") {
  std::string schema;
  for (int i = 0; i < 9; ++i) schema += "fields { type { atomic_type: BOOLEAN nullable: true } }";
  Value::List last_null(9, Value{true});
  Value::List first_null = last_null;
  last_null.back() = first_null.front() = Value();

  CheckEncoding(Row(schema), {last_null}, "09 020001 0101010101010101");
  CHECK(Unwrap(Decode(Row(schema), "09 0101 0101010101010101")) == Value{first_null});
}

TEST_CASE("a row may have been written with fewer fields, but not with more") {
  const CoderSpec coder = Row(R"(fields { type { atomic_type: INT64 } }
                                 fields { type { atomic_type: INT64 nullable: true } })");

  CHECK(Unwrap(Decode(coder, "01 00 07")) == ListOf({Int(7), Value()}));
  CHECK_FALSE(Decode(coder, "03 00 07 08 09").ok());
}

TEST_CASE("a statically encoded row has no header") {
  const CoderSpec coder = Row(R"(
      options { name: "beam:option:row:static_encoding" value { atomic_value { boolean: true } } }
      fields { type { iterable_type { element_type { atomic_type: INT64 nullable: true } } } })");

  CheckEncoding(coder, ListOf({ListOf({Int(7), Value()})}), "00000002 0107 00");
}

TEST_CASE("a schema coder encodes rows") {
  pipeline_pb::SchemaCoderPayload payload;
  payload.mutable_schema()->add_fields()->mutable_type()->set_atomic_type(pipeline_pb::STRING);

  CheckEncoding({.urn = urn::kSchemaCoder, .payload = payload.SerializeAsString()},
                ListOf({Text("a")}), "01 00 0161", kOuter);
}

TEST_CASE("a malformed payload is refused with the reason") {
  const auto error = [](const CoderSpec& coder) { return ErrorOf(ValueCodec::For(coder)); };

  CHECK_THAT(error({.urn = urn::kRowCoder, .payload = "\xff"}), HasText("not a Schema"));
  CHECK_THAT(error(Coder(urn::kSchemaCoder)), HasText("holds no Schema"));
  CHECK_THAT(error(Row("fields { name: 'a' }")), HasText("field 'a': a type is missing"));
  CHECK_THAT(error(Row("encoding_positions_set: true fields { encoding_position: -1 }")),
             HasText("position -1 is taken or out of range"));
  CHECK_THAT(error(Coder(urn::kParamWindowedValueCoder, {String(), Global()})),
             HasText("not a windowed value"));
}

TEST_CASE("a value of the wrong shape is not encoded") {
  const CoderSpec pair = Coder(urn::kKvCoder, {String(), String()});

  CHECK_THAT(EncodingError(pair, ListOf({Text("a")})), HasText("a list of 2 items"));
  CHECK_THAT(EncodingError(pair, ListOf({Text("a"), Int(1)})), HasText("expected a string"));
}

}  // namespace
}  // namespace joist::internal
