// Joins of two tables by key: `left | InnerJoin(right)`. Each gives a table whose values are
// pairs, one for each way to match a left value with a right one. In an outer join, a value that
// has no match is paired with std::nullopt. Both are PTables, or both RetractingTables.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/transforms/co_group_by_key.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

inline constexpr size_t kJoinBlockBytes = size_t{16} << 20;

// The next values, as many as a join may hold in memory.
template <typename T>
std::vector<T> TakeBlock(const Iterable<T>& values, typename Iterable<T>::Iterator& next) {
  std::vector<T> block;
  for (size_t bytes = 0; next != values.end() && bytes < kJoinBlockBytes; ++next) {
    bytes += sizeof(T) + Codec<T>::HeapBytes(*next);
    block.push_back(*next);
  }
  return block;
}

// Each pass over a large group fetches it anew. So one side is held in blocks, the left if it
// fits in one, and the other is read once for each block.
template <typename L, typename R, typename Visit>
void ForEachPair(const Iterable<L>& lefts, const Iterable<R>& rights, const Visit& visit) {
  auto next_left = lefts.begin();
  if (const std::vector<L> held = TakeBlock(lefts, next_left); next_left == lefts.end()) {
    for (const R& right : rights) {
      for (const L& left : held) visit(left, right);
    }
    return;
  }
  for (auto next_right = rights.begin(); next_right != rights.end();) {
    const std::vector<R> held = TakeBlock(rights, next_right);
    for (const L& left : lefts) {
      for (const R& right : held) visit(left, right);
    }
  }
}

// Which sides keep the values that have no match.
struct JoinKind {
  bool keeps_left = false;
  bool keeps_right = false;
};

template <JoinKind kKind, typename K, typename L, typename R>
struct MatchValues {
  using Left = std::conditional_t<kKind.keeps_right, std::optional<L>, L>;
  using Right = std::conditional_t<kKind.keeps_left, std::optional<R>, R>;
  using Joined = std::pair<K, std::pair<Left, Right>>;

  void Process(const std::pair<K, Iterable<Tagged<L, R>>>& group, Emitter<Joined>& emit) const {
    const auto emit_pair = [&](const auto& left, const auto& right) {
      emit(Joined(group.first, {Left(left), Right(right)}));
    };
    const Iterable<L> lefts = ValuesOfTable<0, L, R>(group.second);
    const Iterable<R> rights = ValuesOfTable<1, L, R>(group.second);
    if (rights.empty()) {
      if constexpr (kKind.keeps_left) {
        for (const L& left : lefts) emit_pair(left, std::nullopt);
      }
    } else if (lefts.empty()) {
      if constexpr (kKind.keeps_right) {
        for (const R& right : rights) emit_pair(std::nullopt, right);
      }
    } else {
      ForEachPair(lefts, rights, emit_pair);
    }
  }
};

// Each kind of table specializes this.
template <JoinKind kKind, typename Table>
class JoinTransform {
  static_assert(kAlwaysFalse<Table>, "A join takes a table of key-value pairs. Apply WithKeys.");
};

template <JoinKind kKind, typename K, typename R>
class JoinTransform<kKind, PTable<K, R>> : public BuiltIn {
 public:
  JoinTransform(std::string name, PTable<K, R> right)
      : BuiltIn(std::move(name)), right_(std::move(right)) {}

  template <typename L>
  auto Expand(const PTable<K, L>& left) const {
    return GroupTogether(left, right_) | ParDo(MatchValues<kKind, K, L, R>());
  }

 private:
  PTable<K, R> right_;
};

}  // namespace internal

// Gives a PTable<K, std::pair<L, R>>.
template <typename Table>
auto InnerJoin(const Table& right) {
  return internal::JoinTransform<internal::JoinKind{}, Table>("InnerJoin", right);
}

// Gives a PTable<K, std::pair<L, std::optional<R>>>.
template <typename Table>
auto LeftOuterJoin(const Table& right) {
  constexpr internal::JoinKind kKind{.keeps_left = true};
  return internal::JoinTransform<kKind, Table>("LeftOuterJoin", right);
}

// Gives a PTable<K, std::pair<std::optional<L>, R>>.
template <typename Table>
auto RightOuterJoin(const Table& right) {
  constexpr internal::JoinKind kKind{.keeps_right = true};
  return internal::JoinTransform<kKind, Table>("RightOuterJoin", right);
}

// Gives a PTable<K, std::pair<std::optional<L>, std::optional<R>>>.
template <typename Table>
auto FullOuterJoin(const Table& right) {
  constexpr internal::JoinKind kKind{.keeps_left = true, .keeps_right = true};
  return internal::JoinTransform<kKind, Table>("FullOuterJoin", right);
}

}  // namespace joist
