#include "joist/transforms/join.h"

#include <map>
#include <numeric>
#include <random>

#include "engines.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/generate_sequence.h"

namespace joist::test {
namespace {

using Left = std::vector<std::pair<int, std::string>>;
using Right = std::vector<std::pair<int, int64_t>>;

template <typename L, typename R>
using Joined = std::vector<std::pair<int, std::pair<L, R>>>;

template <typename Table>
bool HasKey(const Table& table, int key) {
  return std::any_of(table.begin(), table.end(), [&](const auto& row) { return row.first == key; });
}

// By nested loops.
template <typename L, typename R>
Joined<L, R> JoinNaively(const Left& left, const Right& right) {
  Joined<L, R> joined;
  for (const auto& [key, text] : left) {
    for (const auto& [other_key, number] : right) {
      if (key == other_key) joined.push_back({key, {text, number}});
    }
    if constexpr (!std::is_same_v<R, int64_t>) {
      if (!HasKey(right, key)) joined.push_back({key, {text, std::nullopt}});
    }
  }
  if constexpr (!std::is_same_v<L, std::string>) {
    for (const auto& [key, number] : right) {
      if (!HasKey(left, key)) joined.push_back({key, {std::nullopt, number}});
    }
  }
  return joined;
}

TEST_CASE("joins agree with nested loops") {
  using Text = std::optional<std::string>;
  using Number = std::optional<int64_t>;
  std::mt19937 random(1);
  Left left;
  Right right;
  for (int i = 0; i < 60; ++i) {
    left.emplace_back(random() % 20, std::to_string(i % 7));
    right.emplace_back(10 + random() % 20, i);
  }

  const Pipeline pipeline(OnEachEngine());
  const auto a = pipeline | Create(left);
  const auto b = pipeline | Create(right);
  a | InnerJoin(b) | AssertThat(HasElements(JoinNaively<std::string, int64_t>(left, right)));
  a | LeftOuterJoin(b) | AssertThat(HasElements(JoinNaively<std::string, Number>(left, right)));
  a | RightOuterJoin(b) | AssertThat(HasElements(JoinNaively<Text, int64_t>(left, right)));
  a | FullOuterJoin(b) | AssertThat(HasElements(JoinNaively<Text, Number>(left, right)));
  CheckSucceeds(pipeline);
}

TEST_CASE("a co-group has one iterable for each table, even for the same table twice") {
  using Texts = Iterable<std::string>;
  using Numbers = Iterable<int64_t>;
  const Texts texts(std::vector<std::string>{"x", "y"});
  const std::map<int, std::tuple<Texts, Numbers, Texts>> expected{
      {1, {texts, Numbers({5, 5}), texts}}, {2, {Texts(), Numbers({6, 7}), Texts()}}};

  const Pipeline pipeline(OnEachEngine());
  const auto a = pipeline | Create(Left{{1, "x"}, {1, "y"}});
  const auto b = pipeline | Create(Right{{1, 5}, {1, 5}, {2, 6}, {2, 7}});
  a | CoGroupByKey(b, a) | AssertThat(HasElements(expected));
  CheckSucceeds(pipeline);
}

// Page p of a group holds the number p from the first table, if p is even, or else the second.
TEST_CASE("a table's share of a large group is fetched only as it is read") {
  using Union = internal::Tagged<int, int>;
  int fetches = 0;
  const auto read_page = [&](const std::string& continuation) {
    ++fetches;
    const int page = static_cast<int>(continuation.size());
    ByteWriter out;
    Encode(page % 2 == 0 ? Union(page, std::nullopt) : Union(std::nullopt, page), out);
    return internal::EncodedPage{out.Release(), page < 4 ? continuation + "." : ""};
  };
  size_t bytes_held = internal::kSideInputCacheBytes;  // Leaves all but one page behind.
  const Iterable<Union> group = internal::LoadIterable<Union>(read_page, bytes_held);

  const Iterable<int> first = internal::ValuesOfTable<0, int, int>(group);
  const Iterable<int> second = internal::ValuesOfTable<1, int, int>(group);
  CHECK(fetches == 1);
  CHECK(*second.begin() == 1);
  CHECK(fetches == 2);
  CHECK(first.ToVector() == std::vector{0, 2, 4});
  CHECK(second.ToVector() == std::vector{1, 3});
}

constexpr int64_t kHotValues = 40;
constexpr size_t kHotValueBytes = size_t{1} << 20;

TEST_CASE("a key with more values than the memory budget is co-grouped and joined") {
  const Pipeline pipeline({.parallelism = 2, .memory = "32MiB"});
  const auto hot = pipeline | GenerateSequence(0, kHotValues) | Map([](int64_t number) {
                     return std::pair(1, std::string(kHotValueBytes, static_cast<char>(number)));
                   });
  const auto cold = pipeline | Create(Right{{1, 5}, {1, 6}});

  hot | CoGroupByKey(cold) | Map([](const auto& group) {
    int64_t sum = 0;
    for (const int64_t factor : std::get<1>(group.second)) {
      for (const std::string& text : std::get<0>(group.second)) sum += factor * text.back();
    }
    return sum;
  }) | AssertThat(HasElements({(5 + 6) * kHotValues * (kHotValues - 1) / 2}));

  // Neither side fits in one block.
  std::vector<int64_t> all_pairs(kHotValues * kHotValues);
  std::iota(all_pairs.begin(), all_pairs.end(), 0);
  hot | InnerJoin(hot) | Map([](const auto& joined) {
    return joined.second.first.back() * kHotValues + joined.second.second.back();
  }) | AssertThat(HasElements(all_pairs));
  CheckSucceeds(pipeline);
}

auto WithoutPadding(int key, std::optional<std::string> text, std::optional<int64_t> number) {
  if (text) *text = text->substr(0, text->find(' '));
  return std::pair(key, std::pair(std::move(text), number));
}

TEST_CASE("outer joins of groups that come in pages agree with nested loops") {
  using Text = std::optional<std::string>;
  using Number = std::optional<int64_t>;
  const Right right{{1, 5}, {1, 6}, {3, 7}};
  Left left;  // Key 1 has a match and key 2 has none.
  for (int i = 0; i < 2 * kHotValues; ++i) left.emplace_back(1 + i % 2, std::to_string(i));
  const auto expected = JoinNaively<Text, Number>(left, right);
  const auto pad = [](const std::pair<int, std::string>& row) {
    return std::pair(row.first, row.second + std::string(kHotValueBytes, ' '));
  };

  const Pipeline pipeline({.parallelism = 2, .memory = "32MiB"});
  const auto large = pipeline | Create(left) | Map(pad);
  const auto small = pipeline | Create(right);
  large | FullOuterJoin(small) | Map([](const auto& row) {
    return WithoutPadding(row.first, row.second.first, row.second.second);
  }) | AssertThat(HasElements(expected));
  small | FullOuterJoin(large) | Map([](const auto& row) {
    return WithoutPadding(row.first, row.second.second, row.second.first);
  }) | AssertThat(HasElements(expected));
  CheckSucceeds(pipeline);
}

}  // namespace
}  // namespace joist::test
