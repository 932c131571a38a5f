// Converts between the text of a field and its encoding in a row, which is that of row_coder.h.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "io/records/numbers.h"
#include "joist/internal/record_format.h"
#include "joist/model/bytes.h"

namespace joist::internal {

// How one file spells its values.
struct Spelling {
  MarkRule mark = MarkRule::kProbablyPoint;
  std::optional<DateOrder> date_order;
  absl::TimeZone zone;
};

// As far as the format says. Throws for an unknown time zone.
Spelling SpellingOf(const RecordFormat& format);

bool IsNumber(const FieldShape& field);
bool IsScalar(const FieldShape& field);

// Case, spaces, underscores and hyphens do not count.
bool IsSameName(std::string_view a, std::string_view b);

// The places in `names` of that of one of the row's fields: the exact ones, if there are any.
std::vector<size_t> FindName(std::span<const std::string_view> names, const FieldShape& row,
                             const FieldShape& field);

// Whether it stands for no value in a field that is not text: nothing, NULL, NA and the like.
bool IsPlaceholder(std::string_view text);

// Precedes the fields that are not null.
void PutRowHeader(size_t field_count, absl::FunctionRef<bool(size_t)> is_null, ByteWriter& out);

// Throws BadValue.
void EncodeScalar(std::string_view text, const FieldShape& field, const Spelling& spelling,
                  ByteWriter& out);

// In a form that EncodeScalar() reads.
std::string FormatScalar(ByteReader& in, const FieldShape& field);

}  // namespace joist::internal
