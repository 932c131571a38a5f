#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/harness/iterable.h"
#include "joist/pcollection.h"
#include "joist/transforms/flatten.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// A value from one of several tables: only that table's field is set.
template <typename... V>
using Tagged = std::tuple<std::optional<V>...>;

template <size_t kTable, typename K, typename V, typename Union>
struct Tag {
  std::pair<K, Union> operator()(const std::pair<K, V>& entry) const {
    std::pair<K, Union> tagged(entry.first, Union());
    std::get<kTable>(tagged.second).emplace(entry.second);
    return tagged;
  }
};

// One shuffle of all the tables.
template <typename K, typename... V>
PTable<K, Iterable<Tagged<V...>>> GroupTogether(const PTable<K, V>&... tables) {
  const auto tag_all = [&]<size_t... kTable>(std::index_sequence<kTable...>) {
    return std::vector<PTable<K, Tagged<V...>>>{tables | Map(Tag<kTable, K, V, Tagged<V...>>())...};
  };
  const auto tagged = tag_all(std::index_sequence_for<V...>());
  return tagged.front().pipeline() | Flatten(tagged) | GroupByKey();
}

// One table's share of a group. What is not in memory is picked out as it is fetched.
template <size_t kTable, typename... V>
auto ValuesOfTable(const Iterable<Tagged<V...>>& group) {
  return SelectValues<std::tuple_element_t<kTable, std::tuple<V...>>>(
      group, [](const Tagged<V...>& tagged) -> auto& { return std::get<kTable>(tagged); });
}

template <typename K, typename... V>
struct SeparateTables {
  using CoGroup = std::pair<K, std::tuple<Iterable<V>...>>;

  CoGroup operator()(const std::pair<K, Iterable<Tagged<V...>>>& group) const {
    return [&]<size_t... kTable>(std::index_sequence<kTable...>) {
      return CoGroup(group.first, std::make_tuple(ValuesOfTable<kTable, V...>(group.second)...));
    }(std::index_sequence_for<V...>());
  }
};

}  // namespace internal

// Groups tables that have the same type of key. `a | CoGroupByKey(b, c)` is a
// PTable<K, std::tuple<Iterable<A>, Iterable<B>, Iterable<C>>> of the keys that are in any of them.
template <typename K, typename... Others>
class CoGroupByKey : public internal::BuiltIn {
 public:
  explicit CoGroupByKey(const PTable<K, Others>&... others)
      : BuiltIn("CoGroupByKey"), others_(others...) {}

  template <typename V>
  PTable<K, std::tuple<Iterable<V>, Iterable<Others>...>> Expand(const PTable<K, V>& first) const {
    const auto group = [&](const auto&... others) {
      return internal::GroupTogether(first, others...);
    };
    return std::apply(group, others_) | Map(internal::SeparateTables<K, V, Others...>());
  }

 private:
  std::tuple<PTable<K, Others>...> others_;
};

}  // namespace joist
