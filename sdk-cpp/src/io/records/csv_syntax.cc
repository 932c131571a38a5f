#include "io/records/csv_syntax.h"

#include <algorithm>
#include <stdexcept>

#include <absl/strings/ascii.h>

#include "io/records/bad_value.h"
#include "io/records/fields.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxColumns = 100'000;

bool IsBlank(char c, char delimiter) { return (c == ' ' || c == '\t') && c != delimiter; }

void SkipBlanks(std::string_view& text, char delimiter) {
  while (!text.empty() && IsBlank(text.front(), delimiter)) text.remove_prefix(1);
}

bool TakeOpeningQuote(std::string_view& text, char delimiter) {
  SkipBlanks(text, delimiter);
  if (!text.starts_with('"')) return false;
  text.remove_prefix(1);
  return true;
}

size_t FindClosingQuote(std::string_view text) {
  size_t quote = text.find('"');
  while (quote != kNone && text.substr(quote + 1).starts_with('"')) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

// Leaves `row` at the delimiter, or at its end.
CsvCell TakeCell(std::string_view& row, char delimiter) {
  if (!TakeOpeningQuote(row, delimiter)) {
    std::string_view text = row.substr(0, row.find(delimiter));
    row.remove_prefix(text.size());
    while (!text.empty() && IsBlank(text.back(), delimiter)) text.remove_suffix(1);
    return {text};
  }
  const size_t quote = FindClosingQuote(row);
  if (quote == kNone) throw BadValue(Format("the quote before {} is never closed", Excerpt(row)));
  const std::string_view text = row.substr(0, quote);
  row.remove_prefix(quote + 1);
  SkipBlanks(row, delimiter);
  if (!row.empty() && row.front() != delimiter) {
    throw BadValue(Format("the quoted cell {} is followed by {}: a quote inside it must be doubled",
                          Excerpt(text), Excerpt(row)));
  }
  return {text, /*is_quoted=*/true};
}

}  // namespace

std::string_view CsvCell::Value(std::string& scratch) const {
  if (!is_quoted || text.find('"') == kNone) return text;
  scratch.clear();
  for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) scratch += text[i];
  return scratch;
}

bool EndsInsideQuotes(std::string_view line, char delimiter, bool starts_inside) {
  if (line.find('"') == kNone) return starts_inside;
  for (bool is_inside = starts_inside;; is_inside = false) {
    const size_t quote =
        is_inside || TakeOpeningQuote(line, delimiter) ? FindClosingQuote(line) : 0;
    if (quote == kNone) return true;
    const size_t end = line.find(delimiter, quote);
    if (end == kNone) return false;
    line.remove_prefix(end + 1);
  }
}

void SplitCsvRow(std::string_view row, char delimiter, std::vector<CsvCell>& cells) {
  cells.assign(1, TakeCell(row, delimiter));
  while (!row.empty()) {
    if (cells.size() == kMaxColumns) {
      throw BadValue(Format("the row has more than {} cells", kMaxColumns));
    }
    row.remove_prefix(1);
    cells.push_back(TakeCell(row, delimiter));
  }
}

void CheckCsvFormat(const RecordFormat& format) {
  const char delimiter = format.delimiter.value_or(',');
  if (!absl::ascii_isascii(delimiter) || absl::ascii_isalnum(delimiter) ||
      std::string_view("\"\r\n").find(delimiter) != kNone) {
    throw std::invalid_argument(Format("{} cannot be a delimiter", Excerpt({&delimiter, 1})));
  }
  for (const FieldShape& field : format.row.parts) {
    if (!IsScalar(field) || field.kind == FieldShape::Kind::kBytes) {
      throw std::invalid_argument(Format(
          "a cell of CSV holds text, a number, a bool or a Timestamp, and '{}' is none of these: "
          "use JSON Lines",
          field.name));
    }
  }
}

}  // namespace joist::internal
