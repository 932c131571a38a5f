// Coders for C++ types: inferred for numbers, strings, standard containers and plain structs, and
// written by the user for anything else.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/time.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"

namespace joist {

// Specialize this to give a default-constructible type its own coder:
//
//   template <>
//   struct joist::Coder<Money> {
//     static void Encode(const Money& money, joist::ByteWriter& out);
//     static Money Decode(joist::ByteReader& in);
//   };
//
// Keys are grouped by their bytes. If equal values can encode differently, also declare
// `static constexpr bool kDeterministic = false`, and the type is refused as a key.
template <typename T>
struct Coder {};

// Binary data. Other SDKs see this as bytes, and std::string as text.
struct Bytes {
  friend auto operator<=>(const Bytes&, const Bytes&) = default;

  std::string data;
};

// A field that does not travel: it is default-constructed wherever its owner is decoded. For a
// DoFn's connections, buffers and caches.
template <typename T>
class Transient {
 public:
  Transient() = default;
  Transient(const Transient& /*other*/) {}
  Transient& operator=(const Transient& /*other*/) { return *this; }  // NOLINT: copies nothing.
  ~Transient() = default;

  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_{};
};

namespace internal {

template <typename>
inline constexpr bool kAlwaysFalse = false;

// Everything that the SDK needs to know of an element type:
//   Spec()           its portable coder
//   Encode(), Decode()  in the nested context; Decode() may reuse the memory of its target
//   Same(a, b)       whether two values are equal, as far as the type lets us tell
//   HeapBytes(v)     a constant-time estimate, which keeps batches of large values short
//   kDeterministic   whether equal values have equal bytes
//   kIsComparable    whether Same() can tell all values apart
template <typename T>
struct Codec {
  static_assert(kAlwaysFalse<T>,
                "This type has no coder: use numbers, std::string, standard containers and plain "
                "structs of them, or specialize joist::Coder<T>.");
};

template <typename T>
concept HasUserCoder = requires(ByteReader& in) { Coder<T>::Decode(in); };

template <typename T>
struct LeafCodec {
  static constexpr bool kDeterministic = true;
  static constexpr bool kIsComparable = true;

  static bool Same(const T& a, const T& b) { return a == b; }
  static size_t HeapBytes(const T& /*value*/) { return 0; }
};

template <>
struct Codec<bool> : LeafCodec<bool> {
  static CoderSpec Spec() { return {.urn = urn::kBoolCoder}; }
  static void Encode(bool value, ByteWriter& out) { out.PutByte(value ? 1 : 0); }
  static void Decode(ByteReader& in, bool& value) { value = in.GetByte() != 0; }
};

template <typename T>
  requires(std::is_integral_v<T> || (std::is_enum_v<T> && !HasUserCoder<T>))
struct Codec<T> : LeafCodec<T> {
  static CoderSpec Spec() { return {.urn = urn::kVarintCoder}; }
  static void Encode(T value, ByteWriter& out) {
    out.PutVarint(static_cast<uint64_t>(static_cast<int64_t>(value)));
  }
  static void Decode(ByteReader& in, T& value) { value = static_cast<T>(in.GetVarint()); }
};

template <typename T>
  requires(std::same_as<T, double> || std::same_as<T, float>)
struct Codec<T> : LeafCodec<T> {
  static CoderSpec Spec() { return {.urn = urn::kDoubleCoder}; }
  static void Encode(double value, ByteWriter& out) {
    out.PutBigEndian(std::bit_cast<uint64_t>(value));
  }
  static void Decode(ByteReader& in, T& value) {
    value = static_cast<T>(std::bit_cast<double>(in.GetBigEndian<uint64_t>()));
  }
  static bool Same(T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); }
};

template <>
struct Codec<std::string> : LeafCodec<std::string> {
  static CoderSpec Spec() { return {.urn = urn::kStringCoder}; }
  static void Encode(std::string_view value, ByteWriter& out) { out.PutBytes(value); }
  static void Decode(ByteReader& in, std::string& value) { value = in.GetBytes(); }
  static size_t HeapBytes(const std::string& value) { return value.size(); }
};

template <>
struct Codec<Bytes> : LeafCodec<Bytes> {
  static CoderSpec Spec() { return {.urn = urn::kBytesCoder}; }
  static void Encode(const Bytes& value, ByteWriter& out) { out.PutBytes(value.data); }
  static void Decode(ByteReader& in, Bytes& value) { value.data = in.GetBytes(); }
  static size_t HeapBytes(const Bytes& value) { return value.data.size(); }
};

template <>
struct Codec<Timestamp> : LeafCodec<Timestamp> {
  static CoderSpec Spec() { return Codec<int64_t>::Spec(); }
  static void Encode(Timestamp value, ByteWriter& out) {
    Codec<int64_t>::Encode(value.millis(), out);
  }
  static void Decode(ByteReader& in, Timestamp& value) {
    value = Timestamp::FromMillis(static_cast<int64_t>(in.GetVarint()));
  }
};

template <>
struct Codec<IntervalWindow> : LeafCodec<IntervalWindow> {
  static CoderSpec Spec() { return {.urn = urn::kIntervalWindowCoder}; }
  static void Encode(const IntervalWindow& value, ByteWriter& out) {
    PutIntervalWindow(out, value);
  }
  static void Decode(ByteReader& in, IntervalWindow& value) { value = GetIntervalWindow(in); }
};

template <typename Rep, typename Period>
struct Codec<std::chrono::duration<Rep, Period>> : LeafCodec<std::chrono::duration<Rep, Period>> {
  using T = std::chrono::duration<Rep, Period>;

  static CoderSpec Spec() { return Codec<Rep>::Spec(); }
  static void Encode(T value, ByteWriter& out) { Codec<Rep>::Encode(value.count(), out); }
  static void Decode(ByteReader& in, T& value) {
    Rep count{};
    Codec<Rep>::Decode(in, count);
    value = T(count);
  }
};

// For a type that holds nothing to send: an empty byte string.
template <typename T>
struct EmptyCodec : LeafCodec<T> {
  static CoderSpec Spec() { return Codec<Bytes>::Spec(); }
  static void Encode(const T& /*value*/, ByteWriter& out) { out.PutByte(0); }
  static void Decode(ByteReader& in, T& /*value*/) { in.GetBytes(); }
  static bool Same(const T& /*a*/, const T& /*b*/) { return true; }
};

template <typename T>
  requires(std::is_empty_v<T> && !HasUserCoder<T>)
struct Codec<T> : EmptyCodec<T> {};

template <typename T>
struct Codec<Transient<T>> : EmptyCodec<Transient<T>> {};

template <typename T>
struct Codec<std::optional<T>> {
  static constexpr bool kDeterministic = Codec<T>::kDeterministic;
  static constexpr bool kIsComparable = Codec<T>::kIsComparable;

  static CoderSpec Spec() { return {.urn = urn::kNullableCoder, .components = {Codec<T>::Spec()}}; }
  static void Encode(const std::optional<T>& value, ByteWriter& out) {
    out.PutByte(value ? 1 : 0);
    if (value) Codec<T>::Encode(*value, out);
  }
  static void Decode(ByteReader& in, std::optional<T>& value) {
    value.reset();
    if (in.GetByte() != 0) Codec<T>::Decode(in, value.emplace());
  }
  static bool Same(const std::optional<T>& a, const std::optional<T>& b) {
    return a && b ? Codec<T>::Same(*a, *b) : a.has_value() == b.has_value();
  }
  static size_t HeapBytes(const std::optional<T>& value) {
    return value ? Codec<T>::HeapBytes(*value) : 0;
  }
};

// kv(a, kv(b, c)) for three components, and the component itself for one.
CoderSpec ProductSpec(std::vector<CoderSpec> components);

template <typename T>
concept TupleLike = requires { std::tuple_size<T>::value; };

// References to the members of a pair, a tuple or a plain struct.
template <typename T>
auto FieldsOf(T& value) {
  if constexpr (TupleLike<std::remove_const_t<T>>) {
    return std::apply([](auto&... fields) { return std::tie(fields...); }, value);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

// Fields one after another, which is also how Beam encodes nested pairs.
template <typename T, typename Fields = decltype(FieldsOf(std::declval<T&>())),
          typename Indexes = std::make_index_sequence<std::tuple_size_v<Fields>>>
struct ProductCodec;

template <typename T, typename... Field, size_t... kIndex>
struct ProductCodec<T, std::tuple<Field&...>, std::index_sequence<kIndex...>> {
  static constexpr bool kDeterministic = (Codec<Field>::kDeterministic && ...);
  static constexpr bool kIsComparable = (Codec<Field>::kIsComparable && ...);

  static CoderSpec Spec() { return ProductSpec({Codec<Field>::Spec()...}); }
  static void Encode(const T& value, ByteWriter& out) {
    (Codec<Field>::Encode(std::get<kIndex>(FieldsOf(value)), out), ...);
  }
  static void Decode(ByteReader& in, T& value) {
    (Codec<Field>::Decode(in, std::get<kIndex>(FieldsOf(value))), ...);
  }
  static bool Same(const T& a, const T& b) {
    return (Codec<Field>::Same(std::get<kIndex>(FieldsOf(a)), std::get<kIndex>(FieldsOf(b))) &&
            ...);
  }
  static size_t HeapBytes(const T& value) {
    return (Codec<Field>::HeapBytes(std::get<kIndex>(FieldsOf(value))) + ...);
  }
};

template <typename A, typename B>
  requires(!std::is_empty_v<std::pair<A, B>>)
struct Codec<std::pair<A, B>> : ProductCodec<std::pair<A, B>> {};

template <typename... Field>
  requires(!std::is_empty_v<std::tuple<Field...>>)
struct Codec<std::tuple<Field...>> : ProductCodec<std::tuple<Field...>> {};

// Such a struct is a row, whose coder is in row_coder.h.
template <typename T>
concept HasFieldNames = requires { T::kFieldNames; };

template <typename T>
concept PlainStruct =
    std::is_class_v<T> && std::is_aggregate_v<T> && !std::is_empty_v<T> && !TupleLike<T> &&
    !HasUserCoder<T> && !HasFieldNames<T> && !std::same_as<T, IntervalWindow>;

template <PlainStruct T>
struct Codec<T> : ProductCodec<T> {};

// What a container holds, with a map's key made assignable.
template <typename T>
struct ItemOf {
  using Type = typename T::value_type;
};
template <typename T>
  requires requires { typename T::mapped_type; }
struct ItemOf<T> {
  using Type = std::pair<typename T::key_type, typename T::mapped_type>;
};

template <typename T>
struct SequenceCodec {
  using Item = typename ItemOf<T>::Type;

  static constexpr bool kIsHashed = requires { typename T::hasher; };
  static constexpr bool kDeterministic = Codec<Item>::kDeterministic && !kIsHashed;
  static constexpr bool kIsComparable = Codec<Item>::kIsComparable && !kIsHashed;

  static CoderSpec Spec() {
    return {.urn = urn::kIterableCoder, .components = {Codec<Item>::Spec()}};
  }
  static void Encode(const T& items, ByteWriter& out) {
    out.PutBigEndian(static_cast<uint32_t>(items.size()));
    for (const auto& item : items) Codec<Item>::Encode(item, out);
  }
  static bool Same(const T& a, const T& b) {
    if constexpr (kIsHashed) {
      return a.size() == b.size();
    } else {
      return std::equal(a.begin(), a.end(), b.begin(), b.end(), &Codec<Item>::Same);
    }
  }
  static size_t HeapBytes(const T& items) {
    if (items.size() == 0) return 0;
    return items.size() * (sizeof(Item) + Codec<Item>::HeapBytes(*items.begin()));
  }
};

// Vectors, deques, lists, sets and maps.
template <typename T>
concept Container = !HasUserCoder<T> && requires(T& items, typename T::value_type item) {
  items.clear();
  items.insert(items.end(), std::move(item));
};

template <Container T>
struct Codec<T> : SequenceCodec<T> {
  static void Decode(ByteReader& in, T& items) {
    using Item = typename ItemOf<T>::Type;
    items.clear();
    const std::string_view rest = ReadIterable(in, [&] {
      Item item{};
      Codec<Item>::Decode(in, item);
      items.insert(items.end(), std::move(item));
    });
    if (!rest.empty()) in.Fail();
  }
};

template <typename Item, size_t kSize>
struct Codec<std::array<Item, kSize>> : SequenceCodec<std::array<Item, kSize>> {
  static void Decode(ByteReader& in, std::array<Item, kSize>& items) {
    size_t count = 0;
    ReadIterable(in, [&] { count < kSize ? Codec<Item>::Decode(in, items[count++]) : in.Fail(); });
    if (count != kSize) in.Fail();
  }
};

// length_prefix(joist:coder:user:v1): runners can skip it without knowing the type.
CoderSpec UserCoderSpec(const std::type_info& type);

template <HasUserCoder T>
struct Codec<T> {
  static constexpr bool kDeterministic = !requires { requires !Coder<T>::kDeterministic; };
  static constexpr bool kIsComparable = std::equality_comparable<T>;

  static CoderSpec Spec() { return UserCoderSpec(typeid(T)); }
  static void Encode(const T& value, ByteWriter& out) {
    ByteWriter body;
    Coder<T>::Encode(value, body);
    out.PutBytes(body.view());
  }
  static void Decode(ByteReader& in, T& value) {
    ByteReader body(in.GetBytes());
    value = Coder<T>::Decode(body);
    if (!body.ok() || !body.done()) in.Fail();
  }
  static bool Same(const T& a, const T& b) {
    if constexpr (kIsComparable) {
      return a == b;
    } else {
      return true;
    }
  }
  static size_t HeapBytes(const T& /*value*/) { return 4096; }  // Unknown, so not small.
};

// The name of a type as its author wrote it, without namespaces of its own.
std::string ShortTypeName(const std::type_info& type);

}  // namespace internal

// Writes `value` with its type's coder. For use inside a user's coder.
template <typename T>
void Encode(const T& value, ByteWriter& out) {
  internal::Codec<T>::Encode(value, out);
}

// Reads what Encode() wrote. Malformed input fails the reader.
template <typename T>
T Decode(ByteReader& in) {
  T value{};
  internal::Codec<T>::Decode(in, value);
  return value;
}

}  // namespace joist
