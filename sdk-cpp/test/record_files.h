// Reads and formats records with no pipeline.
#pragma once

#include <string>
#include <vector>

#include "catch.h"
#include "io/records/bad_value.h"
#include "io/records/record_lines.h"
#include "io/records/record_parser.h"
#include "joist/io/records.h"
#include "memory_file.h"

namespace joist::test {

// Throws at the first bad record, with its line.
template <typename T>
std::vector<T> RecordsIn(const std::string& bytes, internal::RecordFormat format = {},
                         const internal::TextOptions& options = {}) {
  format.row = internal::ShapeOf<T>();
  internal::TextFile file = TextInMemory(bytes, options);
  const auto parser = internal::NewRecordParser(file, format);
  internal::NumberedLines lines(file, parser->start());
  std::vector<T> records;
  for (auto at = lines.position(); const auto text = parser->Next(lines); at = lines.position()) {
    ByteWriter row;
    try {
      if (!parser->Encode(*text, row)) continue;
    } catch (const internal::BadValue& error) {
      file.FailAtLine(at.line, error.what());
    }
    ByteReader in(row.view());
    records.push_back(Decode<T>(in));
    REQUIRE((in.ok() && in.done()));
  }
  return records;
}

template <typename T>
std::string LineOf(const T& record, internal::RecordFormat format = {}) {
  format.row = internal::ShapeOf<T>();
  return internal::FormatRecord(internal::EncodeRecord<T>()(record).data, format);
}

}  // namespace joist::test
