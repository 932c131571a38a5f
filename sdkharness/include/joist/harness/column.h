// The values of a batch. Strings are held as views, so text moves through a stage uncopied.
//
// Every column has these members:
//   View          the cheapest form of a value
//   ViewAt(i)     value i in that form
//   Get(i)        value i as its own type, valid until the next Get()
//   TextAt(i)     the bytes that outputs made from value i may refer to without a copy
//   Put(i, value, lent)  stores a value, which may refer to `lent`
//   heap_bytes()  roughly what the values occupy, until Reset()
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/model/coder.h"

namespace joist::internal {

// This many bytes after each string of a column can be read, so short keys load without a branch.
inline constexpr size_t kTextPadding = 16;

// A batch ends early when its values occupy this much.
inline constexpr size_t kMaxBatchBytes = size_t{1} << 20;

template <typename T>
class Column {
 public:
  using View = const T&;

  const T& ViewAt(size_t index) const { return slots_[index].value; }
  const T& Get(size_t index) const { return slots_[index].value; }
  std::string_view TextAt(size_t /*index*/) const { return {}; }

  template <typename Value>
  void Put(size_t index, Value&& value, std::string_view /*lent*/) {
    slots_[index].value = std::forward<Value>(value);
    Weigh(index);
  }

  void Encode(size_t index, ByteWriter& out) const { Codec<T>::Encode(Get(index), out); }
  void Decode(size_t index, ByteReader& in) {
    Codec<T>::Decode(in, slots_[index].value);
    Weigh(index);
  }

  size_t heap_bytes() const { return kIsSmall ? 0 : heap_bytes_; }
  void Resize(size_t capacity) { slots_.resize(capacity); }

  // Small values stay in their slots, so that the next batch reuses their memory.
  void Reset() {
    if (heap_bytes() >= kMaxBatchBytes) slots_ = std::vector<Slot>(slots_.size());
    heap_bytes_ = 0;
  }

 private:
  static constexpr bool kIsSmall = std::is_trivially_destructible_v<T> && sizeof(T) <= 256;

  struct Slot {  // Avoids std::vector<bool>.
    T value{};
  };

  void Weigh(size_t index) {
    if constexpr (!kIsSmall) heap_bytes_ += sizeof(T) + Codec<T>::HeapBytes(Get(index));
  }

  std::vector<Slot> slots_;
  size_t heap_bytes_ = 0;
};

// Holds padded copies of strings until it is reset.
class TextArena {
 public:
  std::string_view Copy(std::string_view text);
  void Reset();
  size_t bytes() const { return bytes_; }

 private:
  std::vector<std::vector<char>> chunks_;
  size_t used_ = 0;  // Of the last chunk.
  size_t bytes_ = 0;
};

template <>
class Column<std::string> {
 public:
  using View = std::string_view;

  View ViewAt(size_t index) const { return views_[index]; }
  const std::string& Get(size_t index) const { return scratch_ = views_[index]; }
  std::string_view TextAt(size_t index) const { return views_[index]; }

  void Put(size_t index, std::string_view text, std::string_view lent) {
    views_[index] = IsWithin(text, lent) ? text : arena_.Copy(text);
  }

  void Encode(size_t index, ByteWriter& out) const { out.PutBytes(views_[index]); }
  void Decode(size_t index, ByteReader& in) { views_[index] = arena_.Copy(in.GetBytes()); }

  size_t heap_bytes() const { return arena_.bytes(); }
  void Resize(size_t capacity) { views_.resize(capacity); }
  void Reset() { arena_.Reset(); }

 private:
  static bool IsWithin(std::string_view part, std::string_view whole) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(whole.data());
    return offset < whole.size() && part.size() <= whole.size() - offset;
  }

  std::vector<std::string_view> views_;
  TextArena arena_;
  mutable std::string scratch_;
};

// A string key with a value that is cheap to copy, as in every count and sum of words.
template <typename V>
  requires(std::is_trivially_copyable_v<V> && sizeof(V) <= 64)
class Column<std::pair<std::string, V>> {
 public:
  using View = std::pair<std::string_view, V>;

  View ViewAt(size_t index) const { return {keys_.ViewAt(index), values_.Get(index)}; }
  const std::pair<std::string, V>& Get(size_t index) const { return scratch_ = ViewAt(index); }
  std::string_view TextAt(size_t index) const { return keys_.TextAt(index); }

  void Put(size_t index, const View& pair, std::string_view lent) {
    keys_.Put(index, pair.first, lent);
    values_.Put(index, pair.second, lent);
  }

  void Encode(size_t index, ByteWriter& out) const {
    keys_.Encode(index, out);
    values_.Encode(index, out);
  }
  void Decode(size_t index, ByteReader& in) {
    keys_.Decode(index, in);
    values_.Decode(index, in);
  }

  size_t heap_bytes() const { return keys_.heap_bytes(); }
  void Resize(size_t capacity) {
    keys_.Resize(capacity);
    values_.Resize(capacity);
  }
  void Reset() { keys_.Reset(); }

 private:
  Column<std::string> keys_;
  Column<V> values_;
  mutable std::pair<std::string, V> scratch_;
};

template <typename T>
using ViewOf = typename Column<T>::View;

// Whether a column of T holds padded views instead of values.
template <typename T>
inline constexpr bool kHasTextView = !std::is_reference_v<ViewOf<T>>;

}  // namespace joist::internal
