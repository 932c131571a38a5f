// What a function sees of a side input. A worker keeps these from bundle to bundle for as long as
// the runner promises that they have not changed.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include "joist/harness/iterable.h"
#include "joist/harness/operator.h"

namespace joist {
namespace internal {

// Fetches the values of a key when they are first asked for.
template <typename K, typename V>
class KeyedSideInput {
 public:
  KeyedSideInput(SideInputReader& reader, std::string window)
      : reader_(&reader), window_(std::move(window)) {}

  const Iterable<V>& Get(const K& key) {
    ByteWriter out;
    joist::Encode(key, out);
    std::string encoded = out.Release();
    if (const auto found = cache_.find(encoded); found != cache_.end()) return found->second;

    const auto read = [reader = reader_, window = window_,
                       encoded](const std::string& continuation) {
      return reader->ReadValues(window, encoded, continuation);
    };
    Iterable<V> values = LoadIterable<V>(read, bytes_held_);
    bytes_held_ += encoded.size() + sizeof(*cache_.begin());
    return cache_.emplace(std::move(encoded), std::move(values)).first->second;
  }

  const Iterable<K>& Keys() {
    if (!keys_) {
      const auto read = [reader = reader_, window = window_](const std::string& continuation) {
        return reader->ReadKeys(window, continuation);
      };
      size_t bytes = 0;
      keys_ = LoadIterable<K>(read, bytes);
    }
    return *keys_;
  }

  // Invalidates what Get() has returned.
  void Trim() {
    if (bytes_held_ < kSideInputCacheBytes) return;
    cache_.clear();
    bytes_held_ = 0;
  }

 private:
  SideInputReader* reader_;
  std::string window_;
  std::unordered_map<std::string, Iterable<V>> cache_;  // By encoded key.
  std::optional<Iterable<K>> keys_;
  size_t bytes_held_ = 0;
};

template <template <typename, typename> class View, typename K, typename V>
struct KeyedAccess;

}  // namespace internal

// A PTable as a side input. It may be larger than memory. What it returns lasts until the
// function that was given the view returns.
template <typename K, typename V>
class MultimapView {
 public:
  // Empty for a key that the table lacks.
  const Iterable<V>& Get(const K& key) const { return table_->Get(key); }
  const Iterable<K>& Keys() const { return table_->Keys(); }

 private:
  friend struct internal::KeyedAccess<joist::MultimapView, K, V>;

  explicit MultimapView(internal::KeyedSideInput<K, V>& table) : table_(&table) {}

  internal::KeyedSideInput<K, V>* table_;
};

// As MultimapView, for a PTable that has one value for each key.
template <typename K, typename V>
class MapView {
 public:
  // Throws if the key has several values.
  std::optional<V> Find(const K& key) const {
    std::optional<V> found;
    for (const V& value : table_->Get(key)) {
      if (found)
        throw std::runtime_error(
            "a key of an AsMap side input has several values: "
            "combine them first, or use AsMultimap");
      found = value;
    }
    return found;
  }

  // Throws if the key is missing.
  V At(const K& key) const {
    std::optional<V> found = Find(key);
    if (!found) throw std::out_of_range("an AsMap side input lacks a key: use Find to allow that");
    return *std::move(found);
  }

  const Iterable<K>& Keys() const { return table_->Keys(); }

 private:
  friend struct internal::KeyedAccess<joist::MapView, K, V>;

  explicit MapView(internal::KeyedSideInput<K, V>& table) : table_(&table) {}

  internal::KeyedSideInput<K, V>* table_;
};

namespace internal {

// A kind of side input. Its fields travel in the pipeline. Load() makes what the worker keeps, and
// ViewFor() what the function gets for one element.

template <typename T>
struct IterableAccess {
  using Element = T;
  using Loaded = Iterable<T>;
  static constexpr bool kIsMultimap = false;

  static Loaded Load(SideInputReader& reader, const std::string& window) {
    const auto read = [&reader, window](const std::string& continuation) {
      return reader.ReadElements(window, continuation);
    };
    size_t bytes = 0;
    return LoadIterable<T>(read, bytes);
  }
  static const Iterable<T>& ViewFor(Loaded& loaded) { return loaded; }
};

template <typename T>
struct SingletonAccess {
  using Element = T;
  using Loaded = T;
  static constexpr bool kIsMultimap = false;

  T Load(SideInputReader& reader, const std::string& window) const {
    const Iterable<T> values = IterableAccess<T>::Load(reader, window);
    auto next = values.begin();
    if (next == values.end()) {
      if (if_empty) return *if_empty;
      throw HarnessError("an AsSingleton side input is empty: give it a default value");
    }
    T value = *next;
    if (++next != values.end()) {
      throw HarnessError(
          "an AsSingleton side input has several elements: combine them first, or use AsIterable");
    }
    return value;
  }
  static const T& ViewFor(Loaded& loaded) { return loaded; }

  std::optional<T> if_empty;
};

template <template <typename, typename> class View, typename K, typename V>
struct KeyedAccess {
  using Element = std::pair<K, V>;
  using Loaded = KeyedSideInput<K, V>;
  static constexpr bool kIsMultimap = true;

  static Loaded Load(SideInputReader& reader, const std::string& window) {
    return Loaded(reader, window);
  }
  static View<K, V> ViewFor(Loaded& loaded) {
    loaded.Trim();
    return View<K, V>(loaded);
  }
};

// One side input of one operator, loaded on first use.
template <typename Access>
class CachedSideInput {
 public:
  CachedSideInput(Access access, size_t index, OperatorContext& context)
      : access_(std::move(access)),
        reader_(&context.OpenSideInput(index, Codec<typename Access::Element>::Spec())) {}

  void StartBundle() {
    std::string token = reader_->CacheToken();
    if (token.empty() || token != token_) Forget();
    token_ = std::move(token);
  }

  decltype(auto) View(const IntervalWindow& main) {
    if (current_ == nullptr || main != main_) Select(main);
    return Access::ViewFor(*current_);
  }

 private:
  static constexpr size_t kMaxWindows = 16;

  void Select(const IntervalWindow& main) {
    const std::string window = reader_->WindowFor(main);
    auto found = loaded_.find(window);
    if (found == loaded_.end()) {
      if (loaded_.size() == kMaxWindows) Forget();
      found = loaded_.emplace(window, access_.Load(*reader_, window)).first;
    }
    current_ = &found->second;
    main_ = main;
  }

  void Forget() {
    loaded_.clear();
    current_ = nullptr;
  }

  Access access_;
  SideInputReader* reader_;
  std::string token_;
  std::map<std::string, typename Access::Loaded> loaded_;  // By encoded window.
  IntervalWindow main_;
  typename Access::Loaded* current_ = nullptr;  // What main_ reads.
};

}  // namespace internal
}  // namespace joist
