// CSV files, one struct a row. More options are in joist/io/records.h and file_transforms.h.
#pragma once

#include <string>
#include <utility>

#include "joist/io/records.h"

namespace joist {

// The rows of the files that match a glob. Each field of T comes from the column of its name, in
// whatever case and order. A row that cannot be read with certainty fails the job.
template <typename T>
class ReadCsv : public internal::ReadsRecords<ReadCsv<T>, T> {
 public:
  explicit ReadCsv(std::string glob)
      : internal::ReadsRecords<ReadCsv, T>("ReadCsv", std::move(glob),
                                           internal::RecordFormat::Syntax::kCsv) {}

  // By default each file's header shows whether it is a comma, a semicolon, a tab or a bar.
  ReadCsv WithDelimiter(char delimiter) const {
    ReadCsv copy = *this;
    copy.format_.delimiter = delimiter;
    return copy;
  }

  // For files whose columns are the fields of T, in order. The rows then show the delimiter.
  ReadCsv WithoutHeader() const {
    ReadCsv copy = *this;
    copy.format_.has_header = false;
    return copy;
  }
};

// Writes files as WriteText does, each with a header, and gives their names. The default suffix is
// ".csv". Text that a spreadsheet would take for a formula gets an apostrophe in front.
class WriteCsv : public internal::WritesFiles<WriteCsv> {
 public:
  explicit WriteCsv(std::string prefix);

  WriteCsv WithDelimiter(char delimiter) const;

  // Excel needs it to take the files for UTF-8.
  WriteCsv WithByteOrderMark() const;

  // Leaves all text as it is, for files that only programs will read.
  WriteCsv WithoutFormulaGuard() const;

  template <typename T>
  PCollection<std::string> Expand(const PCollection<T>& records) const {
    return internal::WriteRecords(records, sink_, format_);
  }

 private:
  internal::RecordFormat format_{.syntax = internal::RecordFormat::Syntax::kCsv};
};

}  // namespace joist
