// Text files, one element a line.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "joist/internal/text_replay.h"
#include "joist/pcollection.h"

namespace joist {

// The lines of the files that match a glob, without their endings: LF, CRLF or CR. A UTF-8 byte
// order mark is dropped. Large files are read in parallel.
class ReadText : public internal::BuiltIn {
 public:
  explicit ReadText(std::string glob) : BuiltIn("ReadText"), glob_(std::move(glob)) {}

  // Does not look for the files before submitting, for files that only the workers can see.
  ReadText WithoutValidation() const;

  // Makes it unbounded: looks for new files at this interval, and reads each path once. A file must
  // be complete when it first matches. Its lines have the time at which it was found. With a
  // `quiet_period`, the collection ends once no file has appeared for that long.
  ReadText Watching(Duration interval, std::optional<Duration> quiet_period = std::nullopt) const;

  // Makes it a stream in event time. `time_of` gives the Timestamp of a std::string_view. A line
  // that is more than `disorder` behind an earlier one of its file may be late.
  template <typename Fn>
  internal::ReplayedText<ReadText, Fn> Replaying(Fn time_of, Duration disorder) const {
    return {*this, std::move(time_of), disorder};
  }

  PCollection<std::string> Expand(const PBegin& begin) const;

 private:
  template <typename, typename>
  friend class internal::ReplayedText;

  // Resolves the glob, and has its files checked before the pipeline runs.
  std::string CheckedGlob(internal::Graph& graph) const;

  std::string glob_;
  std::optional<Duration> poll_interval_;
  std::optional<Duration> quiet_period_;
  bool validates_ = true;
};

// Writes each string as a line of one of the files PREFIX-00000-of-00003, and gives their names.
// They appear only once all are complete, and replace the shards of an earlier run. There is
// always at least one. Unbounded input is written as by PerWindow().
class WriteText : public internal::BuiltIn {
 public:
  explicit WriteText(std::string prefix) : BuiltIn("WriteText"), prefix_(std::move(prefix)) {}

  // Exactly this many files, at the cost of a shuffle. By default there is one for each bundle.
  WriteText WithShards(int shards) const;

  // Writes files for each window and pane that has lines, by default one. Each appears as soon as
  // it is complete, as PREFIX-START-END-pane00000-00000-of-00001. The times are in UTC, as in
  // 20240131T235900.000Z. For the global window, START-END is "global".
  WriteText PerWindow() const;

  // Added to each name, for instance ".txt".
  WriteText WithSuffix(std::string suffix) const;

  // Does not try the directory before submitting, for one that only the workers can see.
  WriteText WithoutValidation() const;

  PCollection<std::string> Expand(const PCollection<std::string>& lines) const;

 private:
  std::string prefix_;
  std::string suffix_;
  std::optional<int> shards_;
  bool is_per_window_ = false;
  bool validates_ = true;
};

}  // namespace joist
