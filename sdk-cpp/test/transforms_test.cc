#include <numeric>

#include <google/protobuf/struct.pb.h>

#include "engines.h"
#include "joist/joist.h"

namespace joist::test {
namespace {

std::vector<int64_t> Numbers(int64_t begin, int64_t end) {
  std::vector<int64_t> numbers(static_cast<size_t>(end - begin));
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

const auto kHundreds = [](int64_t number) { return number / 100; };

TEST_CASE("a sequence has each number once, also after a reshuffle") {
  const Pipeline pipeline(OnEachEngine());
  const auto numbers = pipeline | GenerateSequence(-5, 3000);
  numbers | AssertThat(HasElements(Numbers(-5, 3000)));
  numbers | Reshuffle() | AssertThat(HasElements(Numbers(-5, 3000)));
  pipeline | GenerateSequence(7, 7) | AssertThat(IsEmpty());
  pipeline | GenerateSequence(INT64_MAX - 1, INT64_MAX) | AssertThat(HasElements({INT64_MAX - 1}));
  CheckSucceeds(pipeline);
}

// What a runner with no reshuffle of its own runs.
struct ReshuffleByChildren {
  PCollection<int64_t> Expand(const PCollection<int64_t>& input) const {
    const PCollection<int64_t> output = Reshuffle().Expand(input);
    internal::Access::GraphOf(input).current().urn.clear();
    return output;
  }
};

TEST_CASE("the children of a reshuffle keep every element") {
  const Pipeline pipeline;
  const auto numbers = pipeline | GenerateSequence(0, 3000) | ReshuffleByChildren();
  numbers | AssertThat(HasElements(Numbers(0, 3000)));
  CheckSucceeds(pipeline);
}

TEST_CASE("keys are added and taken away") {
  const Pipeline pipeline(OnEachEngine());
  const auto words = pipeline | Create<std::string>({"ant", "ape", "bee", "ant"});
  const auto table = words | WithKeys([](std::string_view word) { return word.substr(0, 1); });
  table | Keys() | AssertThat(HasElements({"a", "a", "b", "a"}));
  table | Values() | Distinct() | AssertThat(HasElements({"ant", "ape", "bee"}));
  table | CountPerKey() | AssertThat(HasElements({std::pair("a", 3), std::pair("b", 1)}));
  CheckSucceeds(pipeline);
}

TEST_CASE("a partition sends each element to its part") {
  const Pipeline pipeline(OnEachEngine());
  const auto parts = pipeline | GenerateSequence(0, 1150) | Partition(13, kHundreds);
  REQUIRE(parts.size() == 13);
  parts[2] | AssertThat(HasElements(Numbers(200, 300)));
  parts[11] | AssertThat(HasElements(Numbers(1100, 1150)));
  parts[12] | AssertThat(IsEmpty());
  CheckSucceeds(pipeline);
}

TEST_CASE("a range or part that cannot be is explained") {
  const Pipeline pipeline;
  SECTION("a backward sequence") {
    pipeline | GenerateSequence(2, 1);
    CheckFailsWith(pipeline, "[2, 1) must not end before it begins");
  }
  SECTION("no parts") {
    pipeline | GenerateSequence(0, 1) | Partition(0, kHundreds);
    CheckFailsWith(pipeline, "at least 1");
  }
  SECTION("a part out of range") {
    pipeline | GenerateSequence(-100, 0) | Partition(2, kHundreds);
    CheckFailsWith(pipeline, "returned -1, but the parts are 0 to 1\n  element: -100\n");
  }
}

struct Place {
  static constexpr std::array kFieldNames{"city", "floor"};
  std::string city;
  std::optional<int32_t> floor;
};

struct Trip {
  static constexpr std::array kFieldNames{"from", "stops"};
  Place from;
  std::vector<Place> stops;
};

TEST_CASE("rows are keys, values and side inputs") {
  const Place oslo{"Oslo", -1};
  const Place rome{"Rome", std::nullopt};
  const std::vector<Trip> trips{{oslo, {rome, rome}}, {rome, {}}, {oslo, {}}};
  const Pipeline pipeline(OnEachEngine());
  const auto table = pipeline | Create(trips) | WithKeys([](const Trip& t) { return t.from; });

  table | GroupByKey() |
      AssertThat(HasElements({std::pair(oslo, Iterable<Trip>({trips[0], trips[2]})),
                              std::pair(rome, Iterable<Trip>({trips[1]}))}));
  const auto look_up = [](const Place& place, const MapView<Place, Trip>& by_start) {
    return by_start.At(place);
  };
  pipeline | Create({rome}) | Map(look_up, AsMap(table)) | AssertThat(HasElements({trips[1]}));
  CheckSucceeds(pipeline);
}

TEST_CASE("protobuf messages cross a shuffle") {
  std::vector<google::protobuf::Value> messages(3);
  messages[1].set_string_value("text");
  (*messages[2].mutable_struct_value()->mutable_fields())["a"].set_number_value(1);
  (*messages[2].mutable_struct_value()->mutable_fields())["b"].set_bool_value(true);

  const Pipeline pipeline(OnEachEngine());
  pipeline | Create(messages) | Reshuffle() | AssertThat(HasElements(messages));
  CheckSucceeds(pipeline);
}

}  // namespace
}  // namespace joist::test
