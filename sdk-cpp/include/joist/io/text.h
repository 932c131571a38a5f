// Text files, one element a line. More options are in joist/io/file_transforms.h.
#pragma once

#include <string>
#include <utility>

#include "joist/internal/text_replay.h"
#include "joist/io/file_transforms.h"
#include "joist/pcollection.h"

namespace joist {

// The lines of the files that match a glob, without their endings: LF, CRLF or CR. It unpacks gzip
// and zstd, converts UTF-16 and UTF-32 to UTF-8, and drops a byte order mark. A large file that
// needs neither unpacking nor converting is read in parallel.
class ReadText : public internal::ReadsFiles<ReadText> {
 public:
  explicit ReadText(std::string glob) : ReadsFiles("ReadText", std::move(glob)) {}

  // Makes it a stream in event time. `time_of` gives the Timestamp of a std::string_view. A line
  // that is more than `disorder` behind an earlier one of its file may be late.
  template <typename Fn>
  internal::ReplayedText<Fn> Replaying(Fn time_of, Duration disorder) const {
    return {Name(), source_, std::move(time_of), disorder};
  }

  PCollection<std::string> Expand(const PBegin& begin) const;
};

// Writes each string as a line of one of the files PREFIX-00000-of-00003, and gives their names.
// They appear only once all are complete, and replace the shards of an earlier run. There is
// always at least one. Unbounded input is written as by PerWindow().
class WriteText : public internal::WritesFiles<WriteText> {
 public:
  explicit WriteText(std::string prefix) : WritesFiles("WriteText", std::move(prefix)) {}

  // The first line of each file.
  WriteText WithHeader(std::string line) const;

  PCollection<std::string> Expand(const PCollection<std::string>& lines) const;
};

}  // namespace joist
