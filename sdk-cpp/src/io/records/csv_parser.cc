#include <algorithm>
#include <string>
#include <vector>

#include "io/records/bad_value.h"
#include "io/records/csv_layout.h"
#include "io/records/csv_syntax.h"
#include "io/records/record_parser.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

bool IsText(const FieldShape& field) { return field.kind == FieldShape::Kind::kString; }
bool IsEmpty(const CsvCell& cell) { return cell.text.empty() && !cell.is_quoted; }

class CsvParser final : public RecordParser {
 public:
  CsvParser(TextFile& file, const RecordFormat& format)
      : file_(file), fields_(format.row.parts), layout_(FindCsvLayout(file, format)) {}

  TextPosition start() const override { return layout_.start; }

  std::optional<std::string_view> Next(NumberedLines& lines) override {
    const int64_t first_line = lines.position().line;
    std::optional<std::string_view> line = lines.Next();
    if (!line) return line;
    // Files that were joined end to end each bring their mark.
    if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
    if (!EndsInsideQuotes(*line, layout_.delimiter, /*starts_inside=*/false)) return line;
    joined_ = *line;
    while ((line = lines.Next())) {
      joined_.append("\n").append(*line);
      if (joined_.size() > file_.max_line_bytes()) {
        file_.FailAtLine(first_line,
                         Format("a quote is not closed within the limit of {} bytes for a row, "
                                "which WithMaxLineBytes() sets",
                                file_.max_line_bytes()));
      }
      if (!EndsInsideQuotes(*line, layout_.delimiter, /*starts_inside=*/true)) break;
    }
    return joined_;
  }

  bool Encode(std::string_view record, ByteWriter& out) override {
    if (IsHeaderAgain(record)) return false;
    SplitCsvRow(record, layout_.delimiter, cells_);
    if (std::ranges::all_of(cells_, IsEmpty)) return false;
    if (cells_.size() != layout_.width) {
      throw BadValue(Format("the row {} has {} cells instead of {}", Excerpt(record), cells_.size(),
                            layout_.width));
    }
    PutRowHeader(fields_.size(), [this](size_t field) { return IsNull(field); }, out);
    for (size_t i = 0; i < fields_.size(); ++i) {
      try {
        if (!IsNull(i)) EncodeScalar(CellOf(i).Value(scratch_), fields_[i], layout_.spelling, out);
      } catch (const BadValue& error) {
        throw BadValue(Format("column '{}': {}", fields_[i].name, error.what()));
      }
    }
    return true;
  }

 private:
  const CsvCell& CellOf(size_t field) const { return cells_[layout_.columns[field]]; }

  bool IsNull(size_t field) const {
    if (!fields_[field].is_optional) return false;
    return IsText(fields_[field]) ? IsEmpty(CellOf(field)) : IsPlaceholder(CellOf(field).text);
  }

  // As in files that were joined end to end.
  bool IsHeaderAgain(std::string_view record) const {
    if (record.empty() || record != layout_.header) return false;
    if (std::ranges::all_of(fields_, IsText)) {
      throw BadValue("this could be the header again or a row of data: remove it, or quote a cell");
    }
    return true;
  }

  const TextFile& file_;
  const std::vector<FieldShape>& fields_;
  const CsvLayout layout_;
  std::string joined_;  // A row of several lines.
  std::vector<CsvCell> cells_;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<RecordParser> NewCsvParser(TextFile& file, const RecordFormat& format) {
  return std::make_unique<CsvParser>(file, format);
}

}  // namespace joist::internal
