// Just enough of protobuf's wire format for the schemas of rows and two metric payloads.
#pragma once

#include <cstdint>
#include <string_view>

#include "joist/model/bytes.h"

namespace joist::internal {

struct ProtoField {
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

  bool Is(uint64_t field_number, WireType type) const { return tag == Tag(field_number, type); }
  static uint64_t Tag(uint64_t field_number, WireType type) { return field_number << 3 | type; }

  uint64_t tag = 0;
  uint64_t varint = 0;
  std::string_view bytes;  // For the other wire types.
};

inline ProtoField GetProtoField(ByteReader& in) {
  ProtoField field{.tag = in.GetVarint()};
  switch (field.tag & 7) {
    case ProtoField::kVarint:
      field.varint = in.GetVarint();
      break;
    case ProtoField::kFixed64:
      field.bytes = in.GetRaw(8);
      break;
    case ProtoField::kDelimited:
      field.bytes = in.GetBytes();
      break;
    case ProtoField::kFixed32:
      field.bytes = in.GetRaw(4);
      break;
    default:
      in.Fail();
  }
  return field;
}

inline void PutVarintField(ByteWriter& out, uint64_t number, uint64_t value) {
  out.PutVarint(ProtoField::Tag(number, ProtoField::kVarint));
  out.PutVarint(value);
}

inline void PutDelimitedField(ByteWriter& out, uint64_t number, std::string_view bytes) {
  out.PutVarint(ProtoField::Tag(number, ProtoField::kDelimited));
  out.PutBytes(bytes);
}

}  // namespace joist::internal
