// The coders of C++ types, against the dynamic ones that pass Beam's vectors.

#include <deque>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "beam/schema.pb.h"
#include "installed_beam.h"
#include "joist/model/coder.h"
#include "joist/model/encoded.h"
#include "joist/model/protobuf_coder.h"
#include "joist/model/protos.h"
#include "joist/model/row_coder.h"
#include "joist/model/value_codec.h"
#include "support.h"

namespace joist {
namespace {

struct Money {
  friend bool operator==(const Money&, const Money&) = default;
  uint16_t cents = 0;
};

}  // namespace

template <>
struct Coder<Money> {
  static void Encode(const Money& money, ByteWriter& out) { out.PutBigEndian(money.cents); }
  static Money Decode(ByteReader& in) { return {in.GetBigEndian<uint16_t>()}; }
};

namespace internal {
namespace {

enum class Color : uint8_t { kRed, kBlue = 200 };

struct Point {
  int x = 0;
  std::string label;
  double weight = 0;
};

struct Place {
  static constexpr std::array kFieldNames{"city", "floor"};
  std::string city;
  std::optional<int32_t> floor;
};

// Also in installed_beam.py.
struct Order {
  static constexpr std::array kFieldNames{"paid",  "tiny",  "small", "medium", "large",
                                          "ratio", "price", "blob",  "note",   "time",
                                          "place", "stops", "stock"};
  bool paid = true;
  int8_t tiny = 2;
  int16_t small = -300;
  int32_t medium = -70'000;
  int64_t large = -(int64_t{1} << 40);
  float ratio = 1.5;
  double price = -0.25;
  Bytes blob{"\xff"};
  std::optional<std::string> note;
  Timestamp time = Timestamp::FromMillis(-5);
  Place place;
  std::vector<std::optional<Place>> stops;
  std::map<std::string, std::optional<int64_t>> stock;
};

Order ExampleOrder() {
  return {.place = {"Oslo", 3},
          .stops = {std::nullopt, Place{"Rome", std::nullopt}},
          .stock = {{"a", 1}, {"b", std::nullopt}}};
}

struct Unsigned {
  static constexpr std::array kFieldNames{"color", "port", "count"};
  Color color = Color::kBlue;
  uint16_t port = 65'535;
  uint32_t count = 4'294'967'295;
};

static_assert(Codec<Order>::kDeterministic);
static_assert(!Codec<std::pair<int, std::unordered_map<int, int>>>::kDeterministic);
static_assert(!Codec<pipeline_pb::Field>::kDeterministic);

template <typename T>
bool IsMalformed(std::string_view bytes) {
  ByteReader in(bytes);
  joist::Decode<T>(in);
  return !in.ok();
}

// Decodes over `stale`, since a batch reuses its values.
template <typename T>
void CheckCoder(const T& value, const Value& expected, T stale = T()) {
  CAPTURE(Show(expected));
  const std::string bytes =
      Unwrap(Unwrap(ValueCodec::For(Codec<T>::Spec())).Encode(expected, CoderContext::kNested));
  CHECK(Encoded(value) == bytes);

  ByteReader in(bytes);
  Codec<T>::Decode(in, stale);
  CHECK((in.ok() && in.done() && Codec<T>::Same(stale, value)));
  CHECK(Encoded(stale) == bytes);
  for (size_t size = 0; size < bytes.size(); ++size) CHECK(IsMalformed<T>(bytes.substr(0, size)));
}

TEST_CASE("scalars have Beam's standard encodings") {
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  CheckCoder(true, {true});
  CheckCoder(-1, Int(-1));
  CheckCoder(kLeast, Int(kLeast));
  CheckCoder(~uint64_t{0}, Int(-1));
  CheckCoder(Color::kBlue, Int(200));
  CheckCoder(-0.0, {-0.0});
  CheckCoder(1.5F, {1.5});
  CheckCoder(std::string(200, 'x'), Text(std::string(200, 'x')));
  CheckCoder(Bytes{Hex("00 ff")}, Text(Hex("00 ff")));
  CheckCoder(Timestamp::FromMillis(-5), Int(-5));
  CheckCoder(std::chrono::seconds(7), Int(7));
}

TEST_CASE("structs are nested pairs, and containers are iterables") {
  CheckCoder(Point{1, "a", 2.0}, ListOf({Int(1), ListOf({Text("a"), {2.0}})}));
  CheckCoder(std::tuple(1, 2, 3), ListOf({Int(1), ListOf({Int(2), Int(3)})}));
  CheckCoder(std::optional<int>(0), Int(0));
  CheckCoder(std::optional<int>(), {}, {5});
  CheckCoder(std::vector{true, false}, ListOf({{true}, {false}}));
  CheckCoder(std::deque<int>(), ListOf({}), {5});
  CheckCoder(std::set{2, 1}, ListOf({Int(1), Int(2)}));
  CheckCoder(std::array{2, 1}, ListOf({Int(2), Int(1)}));
  CheckCoder(std::map<int, std::string>{{1, "a"}}, ListOf({ListOf({Int(1), Text("a")})}));
  CHECK(IsMalformed<std::array<int, 2>>(Encoded(std::vector{1, 2, 3})));
}

TEST_CASE("user coders and protobuf messages are bytes behind a length") {
  CheckCoder(Money{258}, Text(Hex("01 02")));
  CHECK(IsMalformed<Money>(Hex("03 01 02 03")));

  pipeline_pb::Field message;
  message.set_name("a");
  pipeline_pb::Field stale;
  stale.set_id(4);
  CheckCoder(message, Text(Hex("0a 01 61")), stale);
  CHECK(IsMalformed<pipeline_pb::Field>(Hex("01 0a")));
}

TEST_CASE("a struct with field names is a row") {
  CheckCoder(Place{"Oslo", -1}, ListOf({Text("Oslo"), Int(-1)}));
  CheckCoder(Place{"", std::nullopt}, ListOf({Text(""), {}}), {"stale", 1});
  CheckCoder(Unsigned(), ListOf({Int(200), Int(65'535), Int(4'294'967'295)}));
  CheckCoder(ExampleOrder(),
             ListOf({{true},
                     Int(2),
                     Int(-300),
                     Int(-70'000),
                     Int(-(int64_t{1} << 40)),
                     {1.5},
                     {-0.25},
                     Text("\xff"),
                     {},
                     Millis(-5),
                     ListOf({Text("Oslo"), Int(3)}),
                     ListOf({{}, ListOf({Text("Rome"), {}})}),
                     ListOf({ListOf({Text("a"), Int(1)}), ListOf({Text("b"), {}})})}));
}

TEST_CASE("Python agrees on a row's schema and bytes") {
  CHECK(InstalledExampleRow(Codec<Order>::Spec().payload) == Encoded(ExampleOrder()));
}

TEST_CASE("a row may lack only its optional fields") {
  CHECK_FALSE(IsMalformed<Place>(Hex("01 00 01 61")));     // From before there were floors.
  CHECK(IsMalformed<Place>(Hex("02 01 01 01 61 03")));     // A null city.
  CHECK(IsMalformed<Place>(Hex("03 00 01 61 03 03")));     // A third field.
  CHECK(IsMalformed<Unsigned>(Hex("03 00 01 00 01 01")));  // A color of 256.
}

TEST_CASE("a bare row is skipped by its schema") {
  const std::optional<RowType> type = ParseRowSchema(Codec<Order>::Spec().payload);
  REQUIRE(type == FieldCodec<Order>::Type());

  const std::string bytes = Encoded(ExampleOrder()) + "rest";
  ByteReader in(bytes);
  SkipRow(*type, in);
  CHECK(in.GetRaw(in.remaining()) == "rest");
}

TEST_CASE("a schema that lays rows out differently is refused") {
  pipeline_pb::Schema schema;
  REQUIRE(schema.ParseFromString(Codec<Place>::Spec().payload));
  SECTION("positions") { schema.set_encoding_positions_set(true); }
  SECTION("no type") { schema.add_fields()->set_name("x"); }
  SECTION("logical type") { schema.add_fields()->mutable_type()->mutable_logical_type(); }
  SECTION("nullable representation") {
    auto& type = *schema.add_fields()->mutable_type()->mutable_logical_type();
    type.mutable_representation()->set_atomic_type(pipeline_pb::INT64);
    type.mutable_representation()->set_nullable(true);
  }
  CHECK_FALSE(ParseRowSchema(schema.SerializeAsString()));
}

}  // namespace
}  // namespace internal
}  // namespace joist
