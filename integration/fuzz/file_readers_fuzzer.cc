// Reads any bytes as CSV and as JSON Lines, which also covers unpacking, encodings and lines. The
// readers may refuse them. What they accept must decode, and survive being written and read again.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/records/bad_value.h"
#include "io/records/record_lines.h"
#include "io/records/record_parser.h"
#include "joist/io/records.h"
#include "memory_file.h"

namespace joist::internal {
namespace {

struct FlatRecord {
  static constexpr std::array kFieldNames{"s", "n", "t"};

  std::string text;
  std::optional<double> number;
  std::optional<Timestamp> time;
};

struct NestedRecord {
  static constexpr std::array kFieldNames{"t", "i", "b", "a", "m"};

  std::optional<Timestamp> time;
  std::optional<uint32_t> integer;
  std::optional<bool> flag;
  std::optional<std::vector<std::optional<Bytes>>> array;
  std::optional<std::map<int64_t, float>> map;
};

void Require(bool condition) {
  if (!condition) std::abort();
}

// Adds to `rows` until the file ends or is refused. A few bytes can unpack to millions of lines.
void ReadRows(const std::string& bytes, const TextOptions& options, const RecordFormat& format,
              int most_records, std::vector<std::string>& rows) {
  TextFile file = test::TextInMemory(bytes, options);
  const std::unique_ptr<RecordParser> parser = NewRecordParser(file, format);
  NumberedLines lines(file, parser->start());
  for (int i = 0; i < most_records; ++i) {
    const std::optional<std::string_view> record = parser->Next(lines);
    if (!record) return;
    try {
      if (ByteWriter row; parser->Encode(*record, row)) rows.push_back(row.Release());
    } catch (const BadValue& error) {
      Require(ToValidUtf8(error.what()) == error.what());
    }
  }
}

// An offset can take a time out of the years that have four digits.
bool IsReadable(std::optional<Timestamp> time) {
  return !time || (time->millis() >= -62'167'219'200'000 && time->millis() < 253'402'300'800'000);
}

template <typename Record>
void Check(const std::string& bytes, RecordFormat format) {
  format.row = ShapeOf<Record>();
  std::vector<std::string> rows;
  try {
    ReadRows(bytes, {.max_line_bytes = 200}, format, 50, rows);
  } catch (const std::runtime_error& error) {
    Require(std::string_view(error.what()).starts_with("'file'"));
  }

  format.has_header = true;
  format.guards_formulas = false;
  std::string written = format.syntax == RecordFormat::Syntax::kCsv ? FormatCsvHeader(format) : "";
  for (const std::string& row : rows) {
    ByteReader in(row);
    const auto record = Decode<Record>(in);
    Require(in.ok() && in.done());
    if (!IsReadable(record.time)) return;
    written += "\n" + FormatRecord(row, format);
  }
  std::vector<std::string> again;
  ReadRows(written, {}, format, 100, again);
  Require(std::ranges::equal(rows, again, [&](const std::string& a, const std::string& b) {
    return FormatRecord(a, format) == FormatRecord(b, format);
  }));
}

}  // namespace
}  // namespace joist::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = joist::internal;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  internal::Check<internal::FlatRecord>(bytes, {});
  internal::Check<internal::FlatRecord>(bytes, {.has_header = false});
  internal::Check<internal::NestedRecord>(bytes,
                                          {.syntax = internal::RecordFormat::Syntax::kJsonLines});
  return 0;
}
