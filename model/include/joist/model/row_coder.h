// A plain struct that names its fields is a Beam schema row, which other SDKs can read:
//
//   struct Purchase {
//     static constexpr std::array kFieldNames{"user", "cents", "coupon"};
//     std::string user;
//     int64_t cents = 0;
//     std::optional<std::string> coupon;
//   };
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/model/coder.h"
#include "joist/model/row_schema.h"

namespace joist::internal {

// Type(), Encode() and Decode() inside a row, where some types are encoded differently.
template <typename T>
struct FieldCodec {
  static_assert(kAlwaysFalse<T>,
                "A row's field is a bool, a number, an enum, a std::string, Bytes, a Timestamp, a "
                "struct with kFieldNames, or a std::optional, container or map of these.");
};

template <typename T, RowType::Kind kKind>
struct UsualField : Codec<T> {
  static RowType Type() { return {kKind}; }
};

template <>
struct FieldCodec<bool> : UsualField<bool, RowType::Kind::kBool> {};
template <>
struct FieldCodec<double> : UsualField<double, RowType::Kind::kDouble> {};
template <>
struct FieldCodec<std::string> : UsualField<std::string, RowType::Kind::kString> {};
template <>
struct FieldCodec<Bytes> : UsualField<Bytes, RowType::Kind::kBytes> {};

template <>
struct FieldCodec<float> {
  static RowType Type() { return {RowType::Kind::kFloat}; }
  static void Encode(float value, ByteWriter& out) {
    out.PutBigEndian(std::bit_cast<uint32_t>(value));
  }
  static void Decode(ByteReader& in, float& value) {
    value = std::bit_cast<float>(in.GetBigEndian<uint32_t>());
  }
};

template <>
struct FieldCodec<Timestamp> {
  static RowType Type() { return {RowType::Kind::kTimestamp}; }
  static void Encode(Timestamp value, ByteWriter& out) { PutTimestamp(out, value); }
  static void Decode(ByteReader& in, Timestamp& value) { value = GetTimestamp(in); }
};

// Schemas have only signed integers, so an unsigned one takes the next width.
template <typename T>
  requires(std::is_integral_v<T> || std::is_enum_v<T>)
struct FieldCodec<T> {
  using Integer = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                              std::type_identity<T>>::type;
  static constexpr size_t kBytes = std::is_signed_v<Integer> ? sizeof(T) : 2 * sizeof(T);
  static_assert(kBytes <= 8, "A schema has no unsigned 64-bit integer: use int64_t.");

  static RowType Type() {
    return {std::array{RowType::Kind::kInt8, RowType::Kind::kInt16, RowType::Kind::kInt32,
                       RowType::Kind::kInt64}[std::countr_zero(kBytes)]};
  }

  static void Encode(T value, ByteWriter& out) {
    if constexpr (kBytes == 1) out.PutByte(static_cast<uint8_t>(value));
    if constexpr (kBytes == 2) out.PutBigEndian(static_cast<uint16_t>(value));
    if constexpr (kBytes == 4) out.PutVarint(static_cast<uint32_t>(value));
    if constexpr (kBytes == 8) out.PutVarint(static_cast<uint64_t>(value));
  }

  static void Decode(ByteReader& in, T& value) {
    if constexpr (kBytes == 1) Narrow(static_cast<int8_t>(in.GetByte()), in, value);
    if constexpr (kBytes == 2) Narrow(static_cast<int16_t>(in.GetBigEndian<uint16_t>()), in, value);
    if constexpr (kBytes == 4) Narrow(static_cast<int32_t>(in.GetVarint()), in, value);
    if constexpr (kBytes == 8) Narrow(static_cast<int64_t>(in.GetVarint()), in, value);
  }

 private:
  template <typename Wide>
  static void Narrow(Wide wide, ByteReader& in, T& value) {
    value = static_cast<T>(wide);
    if (static_cast<Wide>(value) != wide) in.Fail();
  }
};

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

// Inside a container. The nulls among a row's own fields are in its header instead.
template <typename T>
  requires(!kIsOptional<T>)
struct FieldCodec<std::optional<T>> {
  static RowType Type() {
    RowType type = FieldCodec<T>::Type();
    type.nullable = true;
    return type;
  }
  static void Encode(const std::optional<T>& value, ByteWriter& out) {
    out.PutByte(value ? 1 : 0);
    if (value) FieldCodec<T>::Encode(*value, out);
  }
  static void Decode(ByteReader& in, std::optional<T>& value) {
    value.reset();
    if (GetBool(in)) FieldCodec<T>::Decode(in, value.emplace());
  }
};

template <Container T>
struct FieldCodec<T> {
  using Item = typename ItemOf<T>::Type;
  static constexpr bool kIsMap = requires(T& map, typename T::key_type key) { map.at(key); };

  static RowType Type() {
    if constexpr (kIsMap) {
      return {
          RowType::Kind::kMap,
          {FieldCodec<typename T::key_type>::Type(), FieldCodec<typename T::mapped_type>::Type()}};
    } else {
      return {RowType::Kind::kArray, {FieldCodec<Item>::Type()}};
    }
  }

  static void Encode(const T& items, ByteWriter& out) {
    out.PutBigEndian(static_cast<uint32_t>(items.size()));
    for (const auto& item : items) {
      if constexpr (kIsMap) {
        FieldCodec<typename T::key_type>::Encode(item.first, out);
        FieldCodec<typename T::mapped_type>::Encode(item.second, out);
      } else {
        FieldCodec<Item>::Encode(item, out);
      }
    }
  }

  static void Decode(ByteReader& in, T& items) {
    items.clear();
    const std::string_view rest = ReadIterable(in, [&] {
      Item item{};
      if constexpr (kIsMap) {
        FieldCodec<typename T::key_type>::Decode(in, item.first);
        FieldCodec<typename T::mapped_type>::Decode(in, item.second);
      } else {
        FieldCodec<Item>::Decode(in, item);
      }
      items.insert(items.end(), std::move(item));
    });
    if (!rest.empty()) in.Fail();
  }
};

template <typename T>
concept RowStruct =
    HasFieldNames<T> && std::is_aggregate_v<T> && !std::is_empty_v<T> && !HasUserCoder<T>;

template <RowStruct T>
struct FieldCodec<T> {
  static constexpr size_t kCount = boost::pfr::tuple_size_v<T>;
  static_assert(std::size(T::kFieldNames) == kCount, "kFieldNames needs one name for each field.");

  static RowType Type() {
    RowType row;
    const T example{};
    boost::pfr::for_each_field(example, [&]<typename Field>(const Field& /*field*/, size_t index) {
      row.parts.push_back(FieldCodec<Field>::Type());
      row.parts.back().name = T::kFieldNames[index];
    });
    return row;
  }

  static void Encode(const T& row, ByteWriter& out) {
    EncodeHeader(row, out);
    boost::pfr::for_each_field(row, [&]<typename Field>(const Field& field) {
      if constexpr (kIsOptional<Field>) {
        if (field) FieldCodec<typename Field::value_type>::Encode(*field, out);
      } else {
        FieldCodec<Field>::Encode(field, out);
      }
    });
  }

  static void Decode(ByteReader& in, T& row) {
    const RowHeader header(in, kCount);
    boost::pfr::for_each_field(row, [&]<typename Field>(Field& field, size_t index) {
      if constexpr (kIsOptional<Field>) {
        field.reset();
        if (header.Has(index)) FieldCodec<typename Field::value_type>::Decode(in, field.emplace());
      } else {
        if (!header.Has(index)) in.Fail();
        FieldCodec<Field>::Decode(in, field);
      }
    });
  }

 private:
  // The bitmap is empty if no field is null.
  static void EncodeHeader(const T& row, ByteWriter& out) {
    std::array<char, (kCount + 7) / 8> nulls{};
    bool has_nulls = false;
    boost::pfr::for_each_field(row, [&]<typename Field>(const Field& field, size_t index) {
      if constexpr (kIsOptional<Field>) {
        if (field) return;
        nulls[index / 8] = static_cast<char>(nulls[index / 8] | 1 << index % 8);
        has_nulls = true;
      }
    });
    out.PutVarint(kCount);
    out.PutBytes({nulls.data(), has_nulls ? nulls.size() : 0});
  }
};

template <RowStruct T>
struct Codec<T> : ProductCodec<T> {
  static CoderSpec Spec() { return RowCoderSpec(FieldCodec<T>::Type()); }
  static void Encode(const T& row, ByteWriter& out) { FieldCodec<T>::Encode(row, out); }
  static void Decode(ByteReader& in, T& row) { FieldCodec<T>::Decode(in, row); }
};

}  // namespace joist::internal
