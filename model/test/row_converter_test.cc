#include "joist/model/row_converter.h"

#include <array>
#include <map>

#include "beam/schema.pb.h"
#include "catch.h"
#include "joist/model/protos.h"
#include "joist/model/row_coder.h"

namespace joist::internal {
namespace {

struct WideStop {
  static constexpr std::array kFieldNames{"city", "floor"};
  std::string city;
  std::optional<int64_t> floor;
};

struct WideTrip {
  static constexpr std::array kFieldNames{"unused", "stops", "fares", "days", "start", "paid"};
  std::vector<WideStop> unused;
  std::vector<std::optional<WideStop>> stops;
  std::map<std::string, int64_t> fares;
  int64_t days = 0;
  Timestamp start;
  bool paid = false;
};

struct NarrowStop {
  static constexpr std::array kFieldNames{"floor", "city"};
  int8_t floor = 0;
  std::string city;
};

struct NarrowTrip {
  static constexpr std::array kFieldNames{"paid", "note", "days", "start", "fares", "stops"};
  bool paid = false;
  std::optional<std::string> note;
  int32_t days = 0;
  Timestamp start;
  std::map<std::string, double> fares;
  std::vector<NarrowStop> stops;
};

struct NumberedCity {
  static constexpr std::array kFieldNames{"city"};
  int64_t city = 0;
};

template <typename To, typename From>
absl::StatusOr<To> Converted(const From& row) {
  const auto converter = RowConverter::Between(FieldCodec<From>::Type(), FieldCodec<To>::Type());
  if (!converter.ok()) return converter.status();
  ByteWriter source;
  ByteWriter target;
  joist::Encode(row, source);
  ByteReader in(source.view());
  if (absl::Status status = converter->Convert(in, target); !status.ok()) return status;
  REQUIRE((in.ok() && in.done()));

  ByteReader converted(target.view());
  To result = joist::Decode<To>(converted);
  REQUIRE((converted.ok() && converted.done()));
  return result;
}

template <typename To, typename From>
std::string RefusalOf(const From& row) {
  return std::string(Converted<To>(row).status().message());
}

TEST_CASE("the fields of a row are converted by name") {
  const Timestamp start = Timestamp::FromMillis(-7);
  const WideTrip wide{{{"Bern", {}}}, {WideStop{"Oslo", -3}}, {{"bus", 4}}, -70'000, start, true};
  const NarrowTrip narrow{true, std::nullopt, -70'000, start, {{"bus", 4.0}}, {{-3, "Oslo"}}};

  const absl::StatusOr<NarrowTrip> converted = Converted<NarrowTrip>(wide);

  REQUIRE(converted.ok());
  CHECK(Codec<NarrowTrip>::Same(*converted, narrow));
}

TEST_CASE("a row that cannot be converted is refused under its field's name") {
  CHECK(RefusalOf<NumberedCity>(WideStop()) ==
        "field 'city' is of type string, where int64 is needed");
  CHECK(RefusalOf<NarrowTrip>(WideStop()) ==
        "field 'paid' is needed, and those given are: city, floor");
  CHECK(RefusalOf<NarrowTrip>(WideTrip{.stops = {WideStop{"Oslo", 128}}}) ==
        "field 'stops.floor' holds 128, which is no int8");
  CHECK_THAT(RefusalOf<NarrowStop>(WideStop()), test::HasText("'floor' holds a null"));
  CHECK_THAT(RefusalOf<NarrowTrip>(WideTrip{.stops = {std::nullopt}}),
             test::HasText("'stops' holds a null"));
}

TEST_CASE("converting a truncated row fails the reader") {
  ByteWriter whole;
  joist::Encode(WideTrip{.stops = {WideStop{"Oslo", 3}}, .fares = {{"bus", 4}}}, whole);
  const auto converter =
      RowConverter::Between(FieldCodec<WideTrip>::Type(), FieldCodec<NarrowTrip>::Type());

  for (size_t size = 0; size < whole.size(); ++size) {
    ByteReader in(whole.view().substr(0, size));
    ByteWriter out;
    converter->Convert(in, out).IgnoreError();
    CHECK_FALSE(in.ok());
  }
}

TEST_CASE("another SDK's schema is read in the order of its encoding") {
  pipeline_pb::SchemaCoderPayload payload;
  pipeline_pb::Schema& schema = *payload.mutable_schema();
  REQUIRE(schema.ParseFromString(Codec<WideStop>::Spec().payload));
  schema.add_options()->set_name("a:remark");
  schema.set_encoding_positions_set(true);
  schema.mutable_fields(0)->set_encoding_position(1);
  pipeline_pb::LogicalType& logical =
      *schema.mutable_fields(0)->mutable_type()->mutable_logical_type();
  logical.set_urn("beam:logical_type:var_char:v1");
  logical.mutable_representation()->set_atomic_type(pipeline_pb::STRING);
  RowType expected = FieldCodec<WideStop>::Type();
  std::swap(expected.parts[0], expected.parts[1]);

  CHECK(RowTypeOf({urn::kRowCoder, schema.SerializeAsString()}) == expected);
  CHECK(RowTypeOf({urn::kSchemaCoder, payload.SerializeAsString()}) == expected);

  schema.add_options()->set_name("beam:option:row:static_encoding");
  CHECK_FALSE(RowTypeOf({urn::kRowCoder, schema.SerializeAsString()}));
}

}  // namespace
}  // namespace joist::internal
