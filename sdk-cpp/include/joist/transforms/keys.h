// Into and out of tables.
#pragma once

#include <type_traits>
#include <utility>

#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

template <typename K, typename V>
struct EmitKey {
  void Process(ViewOf<std::pair<K, V>> entry, Emitter<K>& emit) const { emit(entry.first); }
};

template <typename K, typename V>
struct EmitValue {
  void Process(ViewOf<std::pair<K, V>> entry, Emitter<V>& emit) const { emit(entry.second); }
};

template <typename T, typename Fn>
struct AddKey {
  using Key = Owned<std::invoke_result_t<Fn&, const T&>>;

  std::pair<Key, T> operator()(const T& element) { return {Key(fn(element)), element}; }

  Fn fn;
};

}  // namespace internal

// From PTable<K, V> to PCollection<K>. A key appears once for each of its values.
class Keys : public internal::BuiltIn {
 public:
  Keys() : BuiltIn("Keys") {}

  template <typename K, typename V>
  PCollection<K> Expand(const PTable<K, V>& input) const {
    return ParDo(internal::EmitKey<K, V>()).Expand(input);
  }
};

// From PTable<K, V> to PCollection<V>.
class Values : public internal::BuiltIn {
 public:
  Values() : BuiltIn("Values") {}

  template <typename K, typename V>
  PCollection<V> Expand(const PTable<K, V>& input) const {
    return ParDo(internal::EmitValue<K, V>()).Expand(input);
  }
};

// From PCollection<T> to PTable<K, T>, by a function that gives each element's key.
template <typename Fn>
class WithKeys : public internal::BuiltIn {
 public:
  explicit WithKeys(Fn fn) : BuiltIn("WithKeys"), fn_(std::move(fn)) {
    internal::CheckCanTravel<Fn>();
  }

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    return Map(internal::AddKey<T, Fn>{fn_}).Expand(input);
  }

 private:
  friend class internal::Retracting<WithKeys>;

  Fn fn_;
};

}  // namespace joist
