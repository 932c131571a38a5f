// Rewrites rows from one schema into another. SDKs order and size the fields of a row as they like,
// so only the names are common ground.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/row_schema.h"

namespace joist::internal {

// The schema of a row coder or a schema coder, with its fields in the order of their encoding.
std::optional<RowType> RowTypeOf(const CoderSpec& coder);

// "a, b, c"
std::string FieldNames(const RowType& row);

// Fields are matched by name. One that the target lacks is dropped, and one that the source lacks
// is null. An integer converts to any number that can hold it, and float and double to each other.
class RowConverter {
 public:
  // Fails, with the field's name, if no row could be converted.
  static absl::StatusOr<RowConverter> Between(const RowType& from, const RowType& to);

  // Fails, with the field's name, for a null or an integer that the target cannot hold. Malformed
  // input fails the reader.
  absl::Status Convert(ByteReader& in, ByteWriter& out) const;

 private:
  RowConverter(const RowType& from, const RowType& to, std::string path);

  static absl::StatusOr<RowConverter> Make(const RowType& from, const RowType& to,
                                           const std::string& path);
  absl::Status MatchFields(const RowType& from, const RowType& to);

  absl::Status ConvertRow(ByteReader& in, ByteWriter& out) const;
  absl::Status ConvertItems(ByteReader& in, ByteWriter& out) const;
  absl::Status ConvertItem(ByteReader& in, ByteWriter& out) const;
  absl::Status ConvertInteger(ByteReader& in, ByteWriter& out) const;
  absl::Status CheckMayBeNull() const;

  std::string path_;  // "order.stops.city"
  RowType::Kind from_;
  RowType::Kind to_;
  bool from_is_nullable_;
  bool to_is_nullable_;
  std::vector<RowConverter> parts_;             // One for each part of the source.
  std::vector<std::optional<size_t>> sources_;  // For each field of the target, its part.
};

}  // namespace joist::internal
