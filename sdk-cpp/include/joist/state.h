// State and timers, for each key and window. They are fields of a DoFn whose input is a PTable:
//
//   struct Remind {
//     void Process(const std::pair<User, Order>& order, Emitter<Order>&) {
//       open.Add(order.second);
//       due.SetAfter(std::chrono::hours(1));
//     }
//     void OnTimer(const User& user, Emitter<Order>& emit) { ... }
//
//     BagState<Order> open{"open"};
//     EventTimer due{"due"};
//   };
//
// Stored state is found by its name. OnTimer and OnWindowExpiration take the key, then what they
// need of `const ElementInfo&`, `const FiredTimer&` (OnTimer only), and Process's emitters and side
// inputs from the first on. With `static constexpr bool kRequiresTimeSortedInput = true`, each
// key's elements arrive in the order of their timestamps.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/harness/iterable.h"
#include "joist/harness/keyed_state.h"
#include "joist/harness/watermark.h"
#include "joist/model/encoded.h"
#include "joist/transforms/combine.h"

namespace joist {
namespace internal {

template <typename T>
std::vector<T> DecodeAll(std::string_view bytes) {
  std::vector<T> values;
  DecodePage(bytes, values);
  return values;
}

template <typename T>
std::optional<T> DecodeFirst(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  ByteReader in(bytes);
  T value = joist::Decode<T>(in);
  if (!in.ok()) throw HarnessError("stored state does not match its coder");
  return value;
}

// A cell that the runner keeps as a bag of T.
template <typename T>
class BagCell : public StateCell {
 public:
  using StateCell::StateCell;

  bool IsEmpty() const { return stored().empty(); }
  void Clear() { state().Clear({index()}); }

 protected:
  friend struct CellAccess;

  CellSpec Spec() const { return {CellSpec::Kind::kBag, name(), Codec<T>::Spec()}; }
  std::string_view stored() const { return state().Read({index()}); }
  void Append(const T& value) { state().Append({index()}, Encoded(value)); }
  void Replace(const T& value) {
    Clear();
    Append(value);
  }
};

// A cell that the runner keeps as a bag of V for each K.
template <typename K, typename V>
class MultimapCell : public StateCell {
 public:
  static_assert(Codec<K>::kDeterministic, "The keys of state need a deterministic coder.");

  using StateCell::StateCell;

  bool Contains(const K& key) const { return !stored(key).empty(); }
  void Remove(const K& key) { state().Clear({index(), Encoded(key)}); }
  void Clear() { state().ClearMap(index()); }

 protected:
  friend struct CellAccess;

  CellSpec Spec() const {
    return {CellSpec::Kind::kMultimap, name(), Codec<V>::Spec(), Codec<K>::Spec()};
  }
  std::string_view stored(const K& key) const { return state().Read({index(), Encoded(key)}); }
  void Append(const K& key, const V& value) {
    state().Append({index(), Encoded(key)}, Encoded(value));
  }
  void Replace(const K& key, const V& value) {
    Remove(key);
    Append(key, value);
  }

  std::vector<K> StoredKeys() const {
    std::vector<K> keys;
    for (const std::string& key : state().MapKeys(index())) DecodePage(key, keys);
    return keys;
  }
};

}  // namespace internal

template <typename T>
class ValueState : public internal::BagCell<T> {
 public:
  using internal::BagCell<T>::BagCell;

  std::optional<T> Read() const { return internal::DecodeFirst<T>(this->stored()); }
  void Write(const T& value) { this->Replace(value); }
};

// Adding does not read.
template <typename T>
class BagState : public internal::BagCell<T> {
 public:
  using internal::BagCell<T>::BagCell;

  void Add(const T& value) { this->Append(value); }
  std::vector<T> Read() const { return internal::DecodeAll<T>(this->stored()); }
};

// The values added so far, combined: `CombiningState<int64_t, Sum>`.
template <typename T, typename Fn,
          typename Combiner = decltype(internal::CombinerFor<T>(std::declval<Fn>()))>
class CombiningState : public internal::BagCell<internal::AccumulatorOf<Combiner>> {
 public:
  static_assert(std::is_empty_v<Fn>, "The combiner of a CombiningState cannot have fields.");

  using Accumulator = internal::AccumulatorOf<Combiner>;
  using internal::BagCell<Accumulator>::BagCell;

  void Add(const T& value) {
    Accumulator accumulator = Load();
    combiner_.AddInput(accumulator, value);
    this->Replace(accumulator);
  }
  internal::CombinedOf<Combiner> Read() const { return combiner_.ExtractOutput(Load()); }

 private:
  Accumulator Load() const {
    std::optional<Accumulator> stored = internal::DecodeFirst<Accumulator>(this->stored());
    return stored ? *std::move(stored) : combiner_.CreateAccumulator();
  }

  Combiner combiner_ = internal::CombinerFor<T>(Fn());
};

// Each key is read on its own, so the map may be large.
template <typename K, typename V>
class MapState : public internal::MultimapCell<K, V> {
 public:
  using internal::MultimapCell<K, V>::MultimapCell;

  std::optional<V> Get(const K& key) const { return internal::DecodeFirst<V>(this->stored(key)); }
  void Put(const K& key, const V& value) { this->Replace(key, value); }
  std::vector<K> Keys() const { return this->StoredKeys(); }
};

template <typename K, typename V>
class MultimapState : public internal::MultimapCell<K, V> {
 public:
  using internal::MultimapCell<K, V>::MultimapCell;

  std::vector<V> Get(const K& key) const { return internal::DecodeAll<V>(this->stored(key)); }
  void Add(const K& key, const V& value) { this->Append(key, value); }
  std::vector<K> Keys() const { return this->StoredKeys(); }
};

template <typename T>
class SetState : public internal::MultimapCell<T, bool> {
 public:
  using internal::MultimapCell<T, bool>::MultimapCell;

  void Add(const T& value) { this->Replace(value, true); }
  std::vector<T> Read() const { return this->StoredKeys(); }
};

// Values in the order of their timestamps. Ranges are [start, end).
template <typename T>
class OrderedListState : public internal::StateCell {
 public:
  using StateCell::StateCell;

  void Add(Timestamp time, const T& value) {
    state().AppendOrdered(index(), internal::Encoded(Entry(time, internal::Encoded(value))));
  }

  std::vector<std::pair<Timestamp, T>> Read(Timestamp start = Timestamp::Min(),
                                            Timestamp end = Timestamp::Max()) const {
    std::vector<std::pair<Timestamp, T>> values;
    const std::string stored = state().ReadRange(index(), start.millis(), Limit(end));
    for (const auto& [time, encoded] : internal::DecodeAll<Entry>(stored)) {
      values.emplace_back(time, internal::DecodeFirst<T>(encoded).value());
    }
    return values;
  }

  void Clear(Timestamp start = Timestamp::Min(), Timestamp end = Timestamp::Max()) {
    state().ClearRange(index(), start.millis(), Limit(end));
  }

 private:
  friend struct internal::CellAccess;

  using Entry = std::pair<Timestamp, std::string>;

  internal::CellSpec Spec() const {
    return {internal::CellSpec::Kind::kOrderedList, name(), internal::Codec<T>::Spec()};
  }

  // An end of Max() means no end.
  static int64_t Limit(Timestamp end) { return end.millis() + (end == Timestamp::Max() ? 1 : 0); }
};

struct TimerOptions {
  std::string tag;  // Timers with different tags are set, cleared and fired apart.

  // The timestamp of what OnTimer emits, at which the output watermark waits until then. By
  // default an event timer's own time, or for a processing timer that of the current element.
  std::optional<Timestamp> output_timestamp;
};

namespace internal {

template <CellSpec::Kind kKind>
class TimerCell : public StateCell {
 public:
  using StateCell::StateCell;

  // Replaces the timer's earlier setting.
  void Set(Timestamp time, const TimerOptions& options = {}) {
    const Timestamp hold = kIsEventTime ? time : state().info().timestamp;
    state().SetTimer(index(), options.tag, time, options.output_timestamp.value_or(hold));
  }

  // Counts from the current element's timestamp in event time, and from now in processing time.
  void SetAfter(Duration delay, const TimerOptions& options = {}) {
    Set((kIsEventTime ? state().info().timestamp : WallTime()) + delay, options);
  }

  void Clear(const std::string& tag = "") { state().ClearTimer(index(), tag); }

 private:
  friend struct CellAccess;

  static constexpr bool kIsEventTime = kKind == CellSpec::Kind::kEventTimer;

  CellSpec Spec() const { return {kKind, name()}; }
};

}  // namespace internal

// Fires when the watermark has passed its time.
using EventTimer = internal::TimerCell<internal::CellSpec::Kind::kEventTimer>;

// Fires when the clock reaches its time.
using ProcessingTimer = internal::TimerCell<internal::CellSpec::Kind::kProcessingTimer>;

}  // namespace joist
