#include "io/records/csv_layout.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include <absl/strings/str_join.h>

#include "io/records/bad_value.h"
#include "io/records/csv_syntax.h"
#include "io/records/dates.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr size_t kHeaderLines = 100;  // The header starts within these.
constexpr size_t kSampleLines = 1000;
constexpr size_t kSampleBytes = size_t{1} << 20;

struct SampledRow {
  size_t begin = 0;  // Indexes of lines.
  size_t end = 0;
  std::string text;
  std::vector<std::string> cells;  // Empty if the row is malformed.
};

// The first lines of a file.
class CsvSample {
 public:
  explicit CsvSample(TextFile& file) {
    NumberedLines lines(file, {.offset = file.start()});
    positions_.push_back(lines.position());
    for (size_t bytes = 0; size() < kSampleLines && bytes < kSampleBytes;) {
      const std::optional<std::string_view> line = lines.Next();
      is_whole_file_ = !line;
      if (!line) break;
      lines_.emplace_back(*line);
      positions_.push_back(lines.position());
      bytes += line->size();
    }
  }

  size_t size() const { return lines_.size(); }
  TextPosition PositionOf(size_t line) const { return positions_[line]; }

  bool is_blank_file() const {
    return is_whole_file_ && std::ranges::all_of(lines_, [](const std::string& line) {
             return line.find_first_not_of(" \t") == std::string::npos;
           });
  }

  SampledRow RowAt(size_t line, char delimiter) const {
    SampledRow row{line, line + 1, lines_[line]};
    bool goes_on = EndsInsideQuotes(row.text, delimiter, /*starts_inside=*/false);
    for (; goes_on && row.end < size(); ++row.end) {
      row.text += '\n' + lines_[row.end];
      goes_on = EndsInsideQuotes(lines_[row.end], delimiter, /*starts_inside=*/true);
    }
    std::vector<CsvCell> cells;
    try {
      SplitCsvRow(row.text, delimiter, cells);
    } catch (const BadValue&) {
      return row;  // It is reported if it is ever read as data.
    }
    std::string scratch;
    for (const CsvCell& cell : cells) row.cells.emplace_back(cell.Value(scratch));
    return row;
  }

 private:
  std::vector<std::string> lines_;
  std::vector<TextPosition> positions_;  // Of each line, and of what follows the last.
  bool is_whole_file_ = false;
};

// A row, taken for the header.
struct HeaderCandidate {
  size_t found() const {
    return std::ranges::count_if(places, [](const auto& each) { return !each.empty(); });
  }

  SampledRow row;
  char delimiter = ',';
  std::vector<std::vector<size_t>> places;  // The columns that have the name of each field.
};

// The first row that names all fields, or else the one that names most.
HeaderCandidate FindHeader(const CsvSample& sample, const RecordFormat& format) {
  const std::string_view delimiters =
      format.delimiter ? std::string_view(&*format.delimiter, 1) : kUsualDelimiters;
  HeaderCandidate best;
  for (size_t line = 0; line < std::min(sample.size(), kHeaderLines); ++line) {
    for (const char delimiter : delimiters) {
      HeaderCandidate candidate{sample.RowAt(line, delimiter), delimiter};
      const std::vector<std::string_view> names(candidate.row.cells.begin(),
                                                candidate.row.cells.end());
      for (const FieldShape& field : format.row.parts) {
        candidate.places.push_back(FindName(names, format.row, field));
      }
      if (candidate.found() > best.found()) best = std::move(candidate);
      if (best.found() == format.row.parts.size()) return best;
    }
  }
  return best;
}

std::vector<size_t> ColumnsOf(const HeaderCandidate& header, const FieldShape& row,
                              const TextFile& file) {
  const auto line = static_cast<int64_t>(header.row.begin + 1);
  if (header.found() == 0) {
    const auto append_name = [](std::string* out, const FieldShape& field) { *out += field.name; };
    file.FailAtLine(
        line, Format("no header with the columns {} is in the first {} lines. If the file has "
                     "none, use WithoutHeader(). For an unusual delimiter, use WithDelimiter()",
                     absl::StrJoin(row.parts, ", ", append_name), kHeaderLines));
  }
  std::vector<size_t> columns;
  for (size_t i = 0; i < row.parts.size(); ++i) {
    const std::vector<size_t>& places = header.places[i];
    if (places.size() != 1) {
      file.FailAtLine(line, Format("the header {} has {} column '{}'", Excerpt(header.row.text),
                                   places.empty() ? "no" : "more than one", row.parts[i].name));
    }
    columns.push_back(places.front());
  }
  return columns;
}

// Whether most of the sampled rows that hold anything have `width` cells.
bool FitsMostRows(const CsvSample& sample, char delimiter, size_t width) {
  size_t rows = 0;
  size_t fitting = 0;
  for (size_t line = 0; line < sample.size();) {
    const SampledRow row = sample.RowAt(line, delimiter);
    line = row.end;
    if (row.text.find_first_not_of(" \t") == std::string::npos) continue;
    ++rows;
    if (row.cells.size() == width) ++fitting;
  }
  return 2 * fitting > rows;
}

// A lone column shows no delimiter. Where commas are decimal, spreadsheets leave them unquoted.
char DefaultDelimiter(const RecordFormat& format) {
  return format.decimal_mark == DecimalMark::kComma ? ';' : ',';
}

// For a file with no header. `tea;1,5` is two cells by either of its marks, so none is assumed.
char DelimiterOfRows(const CsvSample& sample, const RecordFormat& format, const TextFile& file) {
  const size_t width = format.row.parts.size();
  if (format.delimiter) return *format.delimiter;
  if (width == 1) return DefaultDelimiter(format);
  std::string fitting;
  for (const char delimiter : kUsualDelimiters) {
    if (FitsMostRows(sample, delimiter, width)) fitting += delimiter;
  }
  if (fitting.size() > 1) {
    file.FailAtLine(1, Format("the delimiter is ambiguous: both {} and {} give the rows {} cells. "
                              "Say which with WithDelimiter()",
                              Excerpt(fitting.substr(0, 1)), Excerpt(fitting.substr(1, 1)), width));
  }
  return fitting.empty() ? ',' : fitting.front();
}

// Settles what the options leave open, where the sampled rows that show it all agree.
void InferSpelling(const CsvSample& sample, size_t first_line, const RecordFormat& format,
                   CsvLayout& layout) {
  std::set<DecimalMark> marks;
  std::set<DateOrder> orders;
  for (size_t line = first_line; line < sample.size();) {
    const SampledRow row = sample.RowAt(line, layout.delimiter);
    line = row.end;
    if (row.cells.size() != layout.width) continue;
    for (size_t i = 0; i < layout.columns.size(); ++i) {
      const FieldShape& field = format.row.parts[i];
      const std::string& text = row.cells[layout.columns[i]];
      if (IsNumber(field)) {
        if (const auto mark = MarkShownBy(text)) marks.insert(*mark);
      } else if (field.kind == FieldShape::Kind::kTimestamp) {
        if (const auto order = OrderShownBy(text)) orders.insert(*order);
      }
    }
  }
  if (!format.date_order && orders.size() == 1) layout.spelling.date_order = *orders.begin();
  if (format.decimal_mark) return;
  if (marks.size() == 1) {
    layout.spelling.mark = RuleFor(*marks.begin());
  } else if (marks.size() > 1 || layout.delimiter == ';') {
    layout.spelling.mark = MarkRule::kEither;
  }
}

bool CouldBeData(const SampledRow& row, const FieldShape& shape, const CsvLayout& layout) {
  if (row.cells.size() != layout.width) return false;
  ByteWriter ignored;
  size_t values = 0;
  for (size_t i = 0; i < shape.parts.size(); ++i) {
    const FieldShape& field = shape.parts[i];
    const std::string& text = row.cells[layout.columns[i]];
    const bool is_text = field.kind == FieldShape::Kind::kString;
    if (is_text ? text.empty() : field.is_optional && IsPlaceholder(text)) continue;
    ++values;
    try {
      EncodeScalar(text, field, layout.spelling, ignored);
    } catch (const BadValue&) {
      return false;
    }
  }
  return values >= std::min<size_t>(2, shape.parts.size());  // `Sales,,` is a title.
}

}  // namespace

CsvLayout FindCsvLayout(TextFile& file, const RecordFormat& format) {
  const CsvSample sample(file);
  CsvLayout layout{.spelling = SpellingOf(format), .start = sample.PositionOf(0)};
  if (!format.has_header || sample.is_blank_file()) {
    layout.delimiter = DelimiterOfRows(sample, format, file);
    while (layout.width < format.row.parts.size()) layout.columns.push_back(layout.width++);
    InferSpelling(sample, 0, format, layout);
    return layout;
  }

  const HeaderCandidate header = FindHeader(sample, format);
  layout.columns = ColumnsOf(header, format.row, file);
  layout.header = header.row.text;
  layout.width = header.row.cells.size();
  layout.delimiter =
      layout.width == 1 ? format.delimiter.value_or(DefaultDelimiter(format)) : header.delimiter;
  layout.start = sample.PositionOf(header.row.end);
  InferSpelling(sample, header.row.end, format, layout);

  // Sorting a file can move its header down.
  for (size_t line = 0; line < header.row.begin; ++line) {
    if (CouldBeData(sample.RowAt(line, layout.delimiter), format.row, layout)) {
      file.FailAtLine(sample.PositionOf(line).line,
                      Format("this could be a title or a row of data, as the header is in line {}: "
                             "remove it, or move the header to the top",
                             header.row.begin + 1));
    }
  }
  return layout;
}

}  // namespace joist::internal
