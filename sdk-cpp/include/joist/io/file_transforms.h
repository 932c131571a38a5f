// The options that all readers of files have, and those that all writers have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "joist/internal/text_options.h"
#include "joist/pcollection.h"

namespace joist::internal {

struct FileSource {
  std::string glob;
  TextOptions text;
  std::optional<Duration> poll_interval;
  std::optional<Duration> quiet_period;
  bool validates = true;
};

// Resolves the glob, and has its files checked before the pipeline runs.
std::string CheckedGlob(Graph& graph, const FileSource& source);

template <typename Self>
class ReadsFiles : public BuiltIn {
 public:
  // Does not look for the files before submitting, for files that only the workers can see.
  Self WithoutValidation() const {
    Self copy = self();
    copy.source_.validates = false;
    return copy;
  }

  // Makes it unbounded: looks for new files at this interval, and reads each path once. A file must
  // be complete when it first matches. Its elements have the time at which it was found. With a
  // `quiet_period`, the collection ends once no file has appeared for that long.
  Self Watching(Duration interval, std::optional<Duration> quiet_period = std::nullopt) const {
    Self copy = self();
    copy.source_.poll_interval = interval;
    copy.source_.quiet_period = quiet_period;
    return copy;
  }

  // The encoding of the files that have no byte order mark, such as "windows-1252".
  Self WithEncoding(std::string name) const {
    Self copy = self();
    copy.source_.text.encoding = std::move(name);
    return copy;
  }

  // A longer line fails the job, and so does a longer row of CSV. The default is 64 MiB.
  Self WithMaxLineBytes(int64_t bytes) const {
    Self copy = self();
    copy.source_.text.max_line_bytes = bytes;
    return copy;
  }

 protected:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): ReadsRecords is between it and Self.
  ReadsFiles(std::string name, std::string glob)
      : BuiltIn(std::move(name)), source_{.glob = std::move(glob)} {}

  const Self& self() const { return static_cast<const Self&>(*this); }

  FileSource source_;
};

// What all files of one output have in common.
struct ShardStyle {
  std::string suffix;
  std::optional<std::string> header;
  bool is_synced = true;  // Whether a complete shard must survive a loss of power.
};

struct FileSink {
  std::string prefix;
  ShardStyle style;
  std::optional<int> shards;
  bool is_per_window = false;
  bool validates = true;
};

// Gives the names of the files.
PCollection<std::string> WriteLines(const PCollection<std::string>& lines, const FileSink& sink);

template <typename Self>
class WritesFiles : public BuiltIn {
 public:
  // Exactly this many files, at the cost of a shuffle. By default there is one for each bundle.
  Self WithShards(int shards) const {
    Self copy = self();
    copy.sink_.shards = shards;
    return copy;
  }

  // Writes files for each window and pane that has elements, by default one. Each appears as soon
  // as it is complete, as PREFIX-START-END-pane00000-00000-of-00001. The times are in UTC, as in
  // 20240131T235900.000Z. For the global window, START-END is "global".
  Self PerWindow() const {
    Self copy = self();
    copy.sink_.is_per_window = true;
    return copy;
  }

  // Added to each name, for instance ".txt". If it ends in ".gz" or ".zst", files are compressed.
  Self WithSuffix(std::string suffix) const {
    Self copy = self();
    copy.sink_.style.suffix = std::move(suffix);
    return copy;
  }

  // Does not try the directory before submitting, for one that only the workers can see.
  Self WithoutValidation() const {
    Self copy = self();
    copy.sink_.validates = false;
    return copy;
  }

 protected:
  const Self& self() const { return static_cast<const Self&>(*this); }

  FileSink sink_;

 private:
  friend Self;

  WritesFiles(std::string name, std::string prefix)
      : BuiltIn(std::move(name)), sink_{.prefix = std::move(prefix)} {}
};

}  // namespace joist::internal
