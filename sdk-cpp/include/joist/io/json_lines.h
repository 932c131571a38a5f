// JSON Lines files, one struct a line. More options are in joist/io/records.h and
// file_transforms.h.
#pragma once

#include <string>
#include <utility>

#include "joist/io/records.h"

namespace joist {

// The objects in the files that match a glob. Each field of T comes from the key of its name, and
// may be a struct, a container or a map. A line that cannot be read with certainty fails the job.
template <typename T>
class ReadJsonLines : public internal::ReadsRecords<ReadJsonLines<T>, T> {
 public:
  explicit ReadJsonLines(std::string glob)
      : internal::ReadsRecords<ReadJsonLines, T>("ReadJsonLines", std::move(glob),
                                                 internal::RecordFormat::Syntax::kJsonLines) {}
};

// Writes files as WriteText does, and gives their names. The default suffix is ".jsonl".
class WriteJsonLines : public internal::WritesFiles<WriteJsonLines> {
 public:
  explicit WriteJsonLines(std::string prefix);

  template <typename T>
  PCollection<std::string> Expand(const PCollection<T>& records) const {
    return internal::WriteRecords(records, sink_,
                                  {.syntax = internal::RecordFormat::Syntax::kJsonLines});
  }
};

}  // namespace joist
