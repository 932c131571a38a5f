#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/harness/iterable.h"
#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// For the direct engine: finds keys that are equal but would be grouped apart.
template <typename K, typename V>
struct CheckKeys {
  static constexpr size_t kSamples = 256;

  void Process(const std::pair<K, V>& element) {
    ByteWriter out;
    joist::Encode(element.first, out);
    for (const auto& [key, encoded] : *samples) {
      if (encoded == out.view()) return;
      if (Codec<K>::Same(key, element.first)) {
        throw std::runtime_error(
            "the key's coder is not deterministic: two equal keys have different bytes, so they "
            "would not be grouped together. Encode only what == compares");
      }
    }
    if (samples->size() < kSamples) samples->emplace_back(element.first, out.Release());
  }

  Transient<std::vector<std::pair<K, std::string>>> samples;
};

template <typename T>
constexpr auto CheckIsKeyed() {
  static_assert(kIsPair<T>, "This transform needs std::pair elements: apply WithKeys before it.");
  static_assert(Codec<typename T::first_type>::kDeterministic,
                "Equal keys of this type can have different bytes, so they cannot be grouped: use "
                "an ordered container, or a coder that is deterministic.");
}

}  // namespace internal

// From PTable<K, V> to PTable<K, Iterable<V>>. Keys are equal if their encodings are.
class GroupByKey : public internal::BuiltIn {
 public:
  GroupByKey() : BuiltIn("GroupByKey") {}

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    internal::CheckIsKeyed<T>();
    using K = typename T::first_type;
    using V = typename T::second_type;

    internal::Graph& graph = internal::Access::GraphOf(input);
    if constexpr (!std::is_integral_v<K> && !std::is_same_v<K, std::string> &&
                  internal::Codec<K>::kIsComparable) {
      if (graph.checks_keys()) {
        input | Named("CheckKeys", ParDo(internal::CheckKeys<K, V>()));
        return input | Named("Group", Primitive<K, V>());
      }
    }
    return Primitive<K, V>().Expand(input);
  }

 private:
  template <typename K, typename V>
  struct Primitive {
    PTable<K, Iterable<V>> Expand(const PTable<K, V>& input) const {
      internal::Graph& graph = internal::Access::GraphOf(input);
      graph.current().urn = internal::urn::kGroupByKey;
      graph.AddInput(internal::Access::RefOf(input));
      return internal::AddOutput<std::pair<K, Iterable<V>>>(graph);
    }
  };
};

}  // namespace joist
