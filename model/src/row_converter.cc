#include "joist/model/row_converter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"
#include "proto_fields.h"

namespace joist::internal {
namespace {

using Kind = RowType::Kind;

const char* NameOf(Kind kind) {
  constexpr std::array kNames{"int8", "int16", "int32",     "int64", "float", "double", "string",
                              "bool", "bytes", "timestamp", "array", "map",   "row"};
  return kNames.at(static_cast<size_t>(kind) - 1);
}

bool IsInteger(Kind kind) { return kind <= Kind::kInt64; }
bool IsReal(Kind kind) { return kind == Kind::kFloat || kind == Kind::kDouble; }

bool Converts(Kind from, Kind to) {
  if (IsInteger(from)) return IsInteger(to) || IsReal(to);
  return from == to || (IsReal(from) && IsReal(to));
}

int64_t GetInteger(Kind kind, ByteReader& in) {
  if (kind == Kind::kInt8) return static_cast<int8_t>(in.GetByte());
  if (kind == Kind::kInt16) return static_cast<int16_t>(in.GetBigEndian<uint16_t>());
  if (kind == Kind::kInt32) return static_cast<int32_t>(in.GetVarint());
  return static_cast<int64_t>(in.GetVarint());
}

// Returns whether the value fits.
bool PutInteger(Kind kind, int64_t value, ByteWriter& out) {
  switch (kind) {
    case Kind::kInt8:
      out.PutByte(static_cast<uint8_t>(value));
      return std::in_range<int8_t>(value);
    case Kind::kInt16:
      out.PutBigEndian(static_cast<uint16_t>(value));
      return std::in_range<int16_t>(value);
    case Kind::kInt32:
      out.PutVarint(static_cast<uint32_t>(value));
      return std::in_range<int32_t>(value);
    default:
      out.PutVarint(static_cast<uint64_t>(value));
      return true;
  }
}

double GetReal(Kind kind, ByteReader& in) {
  if (kind == Kind::kFloat) return std::bit_cast<float>(in.GetBigEndian<uint32_t>());
  return std::bit_cast<double>(in.GetBigEndian<uint64_t>());
}

void PutReal(Kind kind, double value, ByteWriter& out) {
  if (kind == Kind::kFloat) {
    out.PutBigEndian(std::bit_cast<uint32_t>(static_cast<float>(value)));
  } else {
    out.PutBigEndian(std::bit_cast<uint64_t>(value));
  }
}

std::optional<size_t> FindField(const RowType& row, const std::string& name) {
  const auto field = std::ranges::find(row.parts, name, &RowType::name);
  if (field == row.parts.end()) return std::nullopt;
  return field - row.parts.begin();
}

std::string Below(const std::string& path, const std::string& name) {
  return path.empty() ? name : Format("{}.{}", path, name);
}

void PutRow(const std::vector<std::optional<std::string_view>>& fields, ByteWriter& out) {
  std::string nulls;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i]) continue;
    nulls.resize((fields.size() + 7) / 8);
    nulls[i / 8] = static_cast<char>(nulls[i / 8] | 1 << i % 8);
  }
  out.PutVarint(fields.size());
  out.PutBytes(nulls);
  for (const std::optional<std::string_view>& field : fields) out.PutRaw(field.value_or(""));
}

}  // namespace

std::optional<RowType> RowTypeOf(const CoderSpec& coder) {
  if (coder.urn == urn::kRowCoder) return ParseRowSchema(coder.payload);
  if (coder.urn != urn::kSchemaCoder) return std::nullopt;
  constexpr uint64_t kSchemaNumber = 1;  // In SchemaCoderPayload.
  for (ByteReader in(coder.payload); !in.done();) {
    const ProtoField field = GetProtoField(in);
    if (field.Is(kSchemaNumber, ProtoField::kDelimited)) return ParseRowSchema(field.bytes);
  }
  return std::nullopt;
}

std::string FieldNames(const RowType& row) {
  std::string names;
  for (const RowType& field : row.parts) names += names.empty() ? field.name : ", " + field.name;
  return names.empty() ? "none" : names;
}

RowConverter::RowConverter(const RowType& from, const RowType& to, std::string path)
    : path_(std::move(path)),
      from_(from.kind),
      to_(to.kind),
      from_is_nullable_(from.nullable),
      to_is_nullable_(to.nullable) {}

absl::StatusOr<RowConverter> RowConverter::Between(const RowType& from, const RowType& to) {
  return Make(from, to, "");
}

absl::StatusOr<RowConverter> RowConverter::Make(const RowType& from, const RowType& to,
                                                const std::string& path) {
  if (!Converts(from.kind, to.kind)) {
    return absl::InvalidArgumentError(Format("field '{}' is of type {}, where {} is needed", path,
                                             NameOf(from.kind), NameOf(to.kind)));
  }
  RowConverter converter(from, to, path);
  if (from.kind == Kind::kRow) {
    JOIST_RETURN_IF_ERROR(converter.MatchFields(from, to));
    return converter;
  }
  for (size_t i = 0; i < from.parts.size(); ++i) {
    JOIST_ASSIGN_OR_RETURN(RowConverter part, Make(from.parts[i], to.parts[i], path));
    converter.parts_.push_back(std::move(part));
  }
  return converter;
}

absl::Status RowConverter::MatchFields(const RowType& from, const RowType& to) {
  for (const RowType& field : from.parts) {
    // A field that is dropped must still be read, and converting it to itself does that.
    const std::optional<size_t> target = FindField(to, field.name);
    JOIST_ASSIGN_OR_RETURN(RowConverter part, Make(field, target ? to.parts[*target] : field,
                                                   Below(path_, field.name)));
    parts_.push_back(std::move(part));
  }
  for (const RowType& field : to.parts) {
    sources_.push_back(FindField(from, field.name));
    if (sources_.back() || field.nullable) continue;
    return absl::InvalidArgumentError(Format("field '{}' is needed, and those given are: {}",
                                             Below(path_, field.name), FieldNames(from)));
  }
  return absl::OkStatus();
}

absl::Status RowConverter::Convert(ByteReader& in, ByteWriter& out) const {
  if (IsInteger(from_)) return ConvertInteger(in, out);
  if (from_ == Kind::kRow) return ConvertRow(in, out);
  if (from_ == Kind::kArray || from_ == Kind::kMap) return ConvertItems(in, out);
  if (IsReal(from_)) {
    PutReal(to_, GetReal(from_, in), out);
  } else if (from_ == Kind::kString || from_ == Kind::kBytes) {
    out.PutBytes(in.GetBytes());
  } else {
    out.PutRaw(in.GetRaw(from_ == Kind::kBool ? 1 : sizeof(int64_t)));
  }
  return absl::OkStatus();
}

absl::Status RowConverter::ConvertRow(ByteReader& in, ByteWriter& out) const {
  const RowHeader header(in, parts_.size());
  ByteWriter values;
  std::vector<size_t> bounds{0};  // Part i lies between bounds i and i + 1.
  for (size_t i = 0; i < parts_.size() && in.ok(); ++i) {
    JOIST_RETURN_IF_ERROR(header.Has(i) ? parts_[i].Convert(in, values)
                                        : parts_[i].CheckMayBeNull());
    bounds.push_back(values.size());
  }
  if (!in.ok()) return absl::OkStatus();

  std::vector<std::optional<std::string_view>> fields(sources_.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::optional<size_t> part = sources_[i];
    if (!part || !header.Has(*part)) continue;
    fields[i] = values.view().substr(bounds[*part], bounds[*part + 1] - bounds[*part]);
  }
  PutRow(fields, out);
  return absl::OkStatus();
}

absl::Status RowConverter::ConvertItems(ByteReader& in, ByteWriter& out) const {
  ByteWriter items;
  uint32_t count = 0;
  absl::Status status;
  const std::string_view token = ReadIterable(in, [&] {
    for (const RowConverter& part : parts_) status.Update(part.ConvertItem(in, items));
    if (!status.ok()) in.Fail();  // Ends the loop.
    ++count;
  });
  if (!token.empty()) in.Fail();
  out.PutBigEndian(count);
  out.PutRaw(items.view());
  return status;
}

// In a container, a byte before each nullable value says whether it is there.
absl::Status RowConverter::ConvertItem(ByteReader& in, ByteWriter& out) const {
  const bool is_present = !from_is_nullable_ || GetBool(in);
  if (to_is_nullable_) out.PutByte(is_present ? 1 : 0);
  return is_present ? Convert(in, out) : CheckMayBeNull();
}

absl::Status RowConverter::ConvertInteger(ByteReader& in, ByteWriter& out) const {
  const int64_t value = GetInteger(from_, in);
  if (IsReal(to_)) {
    PutReal(to_, static_cast<double>(value), out);
  } else if (!PutInteger(to_, value, out)) {
    return absl::OutOfRangeError(
        Format("field '{}' holds {}, which is no {}", path_, value, NameOf(to_)));
  }
  return absl::OkStatus();
}

absl::Status RowConverter::CheckMayBeNull() const {
  if (to_is_nullable_) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Format("field '{}' holds a null, which its new type cannot. Make that optional", path_));
}

}  // namespace joist::internal
