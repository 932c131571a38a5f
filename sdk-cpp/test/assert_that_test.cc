#include "joist/testing/assert_that.h"

#include <map>
#include <set>
#include <unordered_set>

#include "engines.h"

namespace joist::test {
namespace {

using internal::ShowValue;

const auto kHasThree = [](const std::vector<int>& all) { return all.size() == 3; };

TEST_CASE("assertions that hold let the job succeed") {
  const Pipeline pipeline(OnEachEngine());
  const auto numbers = pipeline | Create({1, 2, 2});
  numbers | AssertThat(HasElements({2, 1, 2}));
  numbers | AssertThat(HasElements(std::multiset<int64_t>{1, 2, 2}));
  numbers | AssertThat(kHasThree);
  pipeline | Create(std::vector<int>()) | AssertThat(IsEmpty());
  CheckSucceeds(pipeline);
}

TEST_CASE("a failed assertion says what it found") {
  const Pipeline pipeline(OnEachEngine());
  SECTION("elements count as often as they occur") {
    pipeline | Create<std::string>({"a", "b", "b"}) | AssertThat(HasElements({"a", "b", "c"}));
    CheckFailsWith(pipeline, R"(missing ["c"], extra ["b"])");
  }
  SECTION("an empty collection is checked too") {
    pipeline | Create(std::vector<int>()) | AssertThat(kHasThree);
    CheckFailsWith(pipeline, "the predicate is false for []");
  }
  SECTION("a long list is cut short") {
    pipeline | Create(std::vector<int>(25, 7)) | AssertThat(IsEmpty());
    CheckFailsWith(pipeline, "7, and 5 more]");
  }
}

// What a runner would make of an assertion if it dropped the check.
struct LostAssertion {
  void Expand(const PBegin& begin) const {
    internal::Access::GraphOf(begin).current().is_assertion = true;
    begin | Impulse();
  }
};

TEST_CASE("an assertion that never ran fails the job, even if others passed") {
  const Pipeline pipeline;
  pipeline | Named("Lost2", Create({1, 2, 3})) | Named("Lost3", AssertThat(kHasThree));
  pipeline | Named("Lost", LostAssertion());
  const PipelineResult result = pipeline.Run();
  CHECK_FALSE(result.ok());
  CHECK_THAT(result.error, HasText("'Lost' (assert_that_test.cc:") && HasText("never ran"));
}

TEST_CASE("values are shown alike only if they are equal") {
  struct Point {
    double x;
    std::optional<std::string> label;
  };
  CHECK(ShowValue(Point{0.1, "a\"\n"}) == R"((0.1, {"a\"\n"}))");
  CHECK(ShowValue(Point{-0.0, std::nullopt}) == "(0, nullopt)");
  CHECK(ShowValue(std::map<int, bool>{{1, true}}) == "[(1, true)]");
  CHECK(ShowValue(Bytes{"\xff"}) == R"(("\xff"))");
  CHECK(ShowValue(std::vector{2, 1}) == "[2, 1]");
  CHECK(ShowValue(Iterable<int>({2, 1})) == "[1, 2]");
  CHECK(ShowValue(std::unordered_set{3, 1, 2}) == "[1, 2, 3]");
}

}  // namespace
}  // namespace joist::test
