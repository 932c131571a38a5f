#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "io/line_reader.h"
#include "io/text_file.h"
#include "joist/internal/record_format.h"
#include "joist/model/bytes.h"

namespace joist::internal {

// The start of a line.
struct TextPosition {
  int64_t offset = 0;
  int64_t line = 1;
};

class NumberedLines {
 public:
  NumberedLines(TextFile& file, TextPosition start)
      : reader_(file, start.offset), next_line_(start.line) {}

  // Valid until the next call. Nothing at the end of the file.
  std::optional<std::string_view> Next() {
    std::optional<std::string_view> line = reader_.Next();
    while (!line && reader_.Refill()) line = reader_.Next();
    if (line) ++next_line_;
    return line;
  }

  // Of the next line.
  TextPosition position() const { return {reader_.offset(), next_line_}; }

 private:
  LineReader reader_;
  int64_t next_line_;
};

// Reads the records of one file.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  // Of the first record.
  virtual TextPosition start() const = 0;

  // The text of the record that starts at the next line, valid until the next call. Nothing at the
  // end of the file. It is much quicker than Encode().
  virtual std::optional<std::string_view> Next(NumberedLines& lines) = 0;

  // Writes the record as a row, or returns false for one that holds no data. Throws BadValue.
  virtual bool Encode(std::string_view record, ByteWriter& out) = 0;
};

// The arguments must outlive the parser. The first throws if it cannot make out the file's columns.
std::unique_ptr<RecordParser> NewCsvParser(TextFile& file, const RecordFormat& format);
std::unique_ptr<RecordParser> NewJsonParser(TextFile& file, const RecordFormat& format);

inline std::unique_ptr<RecordParser> NewRecordParser(TextFile& file, const RecordFormat& format) {
  return format.syntax == RecordFormat::Syntax::kCsv ? NewCsvParser(file, format)
                                                     : NewJsonParser(file, format);
}

}  // namespace joist::internal
