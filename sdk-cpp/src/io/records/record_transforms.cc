// Whether a line starts a record, and which number it has, shows only from the top of its file. So
// one quick pass cuts each large file into pieces, and a second step parses those in parallel.

#include <algorithm>
#include <stdexcept>

#include "io/read_text.h"
#include "io/records/bad_value.h"
#include "io/records/csv_syntax.h"
#include "io/records/fields.h"
#include "io/records/record_lines.h"
#include "io/records/record_parser.h"
#include "joist/io/csv.h"
#include "joist/io/json_lines.h"
#include "joist/model/format.h"

// A struct that holds its own kind gets no coder by itself.
template <>
struct joist::Coder<joist::internal::FieldShape> {
  static void Encode(const internal::FieldShape& shape, ByteWriter& out) {
    joist::Encode(std::tuple(shape.kind, shape.is_optional, shape.is_unsigned, shape.name), out);
    out.PutVarint(shape.parts.size());
    for (const internal::FieldShape& part : shape.parts) Encode(part, out);
  }

  static internal::FieldShape Decode(ByteReader& in) {
    internal::FieldShape shape;
    std::tie(shape.kind, shape.is_optional, shape.is_unsigned, shape.name) =
        joist::Decode<std::tuple<internal::FieldShape::Kind, bool, bool, std::string>>(in);
    for (uint64_t left = in.GetVarint(); left > 0 && in.ok(); --left) {
      shape.parts.push_back(Decode(in));
    }
    return shape;
  }
};

namespace joist {
namespace internal {
namespace {

void CheckMapKeys(const FieldShape& shape) {
  if (shape.kind == FieldShape::Kind::kMap &&
      (!IsScalar(shape.parts[0]) || shape.parts[0].is_optional)) {
    throw std::invalid_argument("the keys of a map must be single values, which JSON can spell");
  }
  for (const FieldShape& part : shape.parts) CheckMapKeys(part);
}

void RefuseIfUnworkable(Graph& graph, const RecordFormat& format) {
  try {
    if (format.syntax == RecordFormat::Syntax::kCsv) CheckCsvFormat(format);
    CheckMapKeys(format.row);
    SpellingOf(format);
  } catch (const std::invalid_argument& error) {
    graph.Refuse(error.what());
  }
}

// The records of a file that start within `range`.
struct FilePiece {
  FileInfo file;
  OffsetRange range;
  int64_t first_line = 1;  // The one at the start of the range.
};

struct CutIntoPieces {
  static OffsetRange InitialRestriction(const FileInfo& file) { return {0, file.size}; }

  void Process(const FileInfo& file, RestrictionTracker<OffsetRange>& tracker,
               Emitter<FilePiece>& emit) const {
    constexpr int64_t kMiB = int64_t{1} << 20;
    if (!ClaimAllIfFirst(tracker)) return;
    FilePiece piece{file, {0, file.size}};
    const int64_t piece_bytes = std::clamp(file.size / 16 + 1, kMiB, 32 * kMiB);
    if (file.size <= 2 * piece_bytes) return emit(piece);
    TextFile text = OpenText(file.path, options);
    if (!text.is_plain()) return emit(piece);

    const std::unique_ptr<RecordParser> parser = NewRecordParser(text, format);
    NumberedLines lines(text, parser->start());
    while (piece.range.begin + piece_bytes < file.size && parser->Next(lines)) {
      const TextPosition next = lines.position();
      if (next.offset < piece.range.begin + piece_bytes || next.offset >= file.size) continue;
      emit(FilePiece{file, {piece.range.begin, next.offset}, piece.first_line});
      piece = {file, {next.offset, file.size}, next.line};
    }
    emit(piece);
  }

  TextOptions options;
  RecordFormat format;
};

struct ParsePiece {
  static OffsetRange InitialRestriction(const FilePiece& piece) { return piece.range; }

  void Process(const FilePiece& piece, RestrictionTracker<OffsetRange>& tracker,
               Emitter<Bytes>& rows, Emitter<BadRecord>& bad_records) const {
    TextFile text = OpenText(piece.file.path, options);
    const bool is_divisible = text.is_plain();
    if (!is_divisible && !ClaimAllIfFirst(tracker)) return;
    const std::unique_ptr<RecordParser> parser = NewRecordParser(text, format);
    NumberedLines lines(text, piece.range.begin == 0
                                  ? parser->start()
                                  : TextPosition{piece.range.begin, piece.first_line});

    // The rest of a piece that was split also starts at the top of the piece.
    const int64_t begin = tracker.restriction().begin;
    ByteWriter encoded;
    Bytes row;
    for (TextPosition at = lines.position(); const auto record = parser->Next(lines);
         at = lines.position()) {
      if (at.offset < begin) continue;
      if (is_divisible && !tracker.TryClaim(at.offset)) return;
      encoded.Clear();
      try {
        if (!parser->Encode(*record, encoded)) continue;
      } catch (const BadValue& error) {
        if (!keeps_bad_records) text.FailAtLine(at.line, error.what());
        bad_records(
            BadRecord{ToValidUtf8(text.path()), at.line, ToValidUtf8(*record), error.what()});
        continue;
      }
      row.data = encoded.view();
      rows(row);
    }
    if (is_divisible) ClaimEndOfFile(piece.file, lines.position().offset, tracker);
  }

  TextOptions options;
  RecordFormat format;
  bool keeps_bad_records = false;
};

struct FormatLine {
  std::string operator()(const Bytes& row) const { return FormatRecord(row.data, format); }

  RecordFormat format;
};

}  // namespace

std::tuple<PCollection<Bytes>, PCollection<BadRecord>> ReadEncodedRows(const PBegin& begin,
                                                                       const FileSource& source,
                                                                       const RecordFormat& format,
                                                                       bool keeps_bad_records) {
  Graph& graph = Access::GraphOf(begin);
  RefuseIfUnworkable(graph, format);
  const std::string glob =
      CheckedGlob(graph, source, [format](TextFile& text) { NewRecordParser(text, format); });
  return FindFiles(begin, source, glob) | Named("Cut", ParDo(CutIntoPieces{source.text, format})) |
         Named("Parse", ParDo(ParsePiece{source.text, format, keeps_bad_records}));
}

PCollection<std::string> WriteEncodedRows(const PCollection<Bytes>& rows, FileSink sink,
                                          const RecordFormat& format) {
  RefuseIfUnworkable(Access::GraphOf(rows), format);
  if (format.syntax == RecordFormat::Syntax::kCsv) sink.style.header = FormatCsvHeader(format);
  return WriteLines(rows | Named("Format", Map(FormatLine{format})), sink);
}

}  // namespace internal

WriteCsv::WriteCsv(std::string prefix) : WritesFiles("WriteCsv", std::move(prefix)) {
  sink_.style.suffix = ".csv";
}

WriteCsv WriteCsv::WithDelimiter(char delimiter) const {
  WriteCsv copy = *this;
  copy.format_.delimiter = delimiter;
  return copy;
}

WriteCsv WriteCsv::WithByteOrderMark() const {
  WriteCsv copy = *this;
  copy.format_.has_byte_order_mark = true;
  return copy;
}

WriteCsv WriteCsv::WithoutFormulaGuard() const {
  WriteCsv copy = *this;
  copy.format_.guards_formulas = false;
  return copy;
}

WriteJsonLines::WriteJsonLines(std::string prefix)
    : WritesFiles("WriteJsonLines", std::move(prefix)) {
  sink_.style.suffix = ".jsonl";
}

}  // namespace joist
