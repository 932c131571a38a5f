#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/records/fields.h"
#include "io/records/record_parser.h"

namespace joist::internal {

// What the top of a CSV file says about all of it.
struct CsvLayout {
  char delimiter = ',';
  std::string header;           // As it is written. Empty if there is none.
  size_t width = 0;             // The number of cells in each row.
  std::vector<size_t> columns;  // Of each field.
  Spelling spelling;
  TextPosition start;  // Of the rows.
};

// Depends only on its arguments, so that all readers of a file agree. Throws if the file has rows,
// but not the columns of `format`.
CsvLayout FindCsvLayout(TextFile& file, const RecordFormat& format);

}  // namespace joist::internal
