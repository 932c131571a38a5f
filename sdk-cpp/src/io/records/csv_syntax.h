// RFC 4180, with any delimiter. Blanks around a cell do not count, and a quote is special only at
// the start of a cell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "joist/internal/record_format.h"

namespace joist::internal {

inline constexpr std::string_view kUsualDelimiters = ",;\t|";

struct CsvCell {
  // With each doubled quote made single, in `scratch` if there is any.
  std::string_view Value(std::string& scratch) const;

  std::string_view text;  // Without its quotes.
  bool is_quoted = false;
};

// Whether the row goes on in the next line.
bool EndsInsideQuotes(std::string_view line, char delimiter, bool starts_inside);

// Replaces `cells`. Throws BadValue.
void SplitCsvRow(std::string_view row, char delimiter, std::vector<CsvCell>& cells);

// Throws if CSV cannot have this delimiter, or hold these fields.
void CheckCsvFormat(const RecordFormat& format);

}  // namespace joist::internal
