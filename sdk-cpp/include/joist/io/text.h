// Text files, one element a line.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "joist/pcollection.h"

namespace joist {

// The lines of the files that match a glob, without their endings: LF, CRLF or CR. A UTF-8 byte
// order mark is dropped. Large files are read in parallel.
class ReadText : public internal::BuiltIn {
 public:
  explicit ReadText(std::string glob) : BuiltIn("ReadText"), glob_(std::move(glob)) {}

  // Does not look for the files before submitting, for files that only the workers can see.
  ReadText WithoutValidation() const;

  PCollection<std::string> Expand(const PBegin& begin) const;

 private:
  std::string glob_;
  bool validates_ = true;
};

// Writes each string as a line of one of the files PREFIX-00000-of-00003, and gives their names.
// They appear only once all are complete, and replace the shards of an earlier run. There is
// always at least one.
class WriteText : public internal::BuiltIn {
 public:
  explicit WriteText(std::string prefix) : BuiltIn("WriteText"), prefix_(std::move(prefix)) {}

  // Exactly this many files, at the cost of a shuffle. By default there is one for each bundle.
  WriteText WithShards(int shards) const;

  // Added to each name, for instance ".txt".
  WriteText WithSuffix(std::string suffix) const;

  // Does not try the directory before submitting, for one that only the workers can see.
  WriteText WithoutValidation() const;

  PCollection<std::string> Expand(const PCollection<std::string>& lines) const;

 private:
  std::string prefix_;
  std::string suffix_;
  std::optional<int> shards_;
  bool validates_ = true;
};

}  // namespace joist
