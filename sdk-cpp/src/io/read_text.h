// What the ways of reading text have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/text_file.h"
#include "joist/harness/restriction.h"
#include "joist/io/file_system.h"
#include "joist/io/file_transforms.h"
#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist::internal {

// Throws if no file matches.
std::vector<FileInfo> MatchSome(const std::string& glob);

TextFile OpenText(const std::string& path, const TextOptions& options);

// As the public one. `check` is given the first few files, and throws what is wrong with them.
std::string CheckedGlob(Graph& graph, const FileSource& source,
                        std::function<void(TextFile&)> check);

// The files of a source, whose glob has been resolved to `glob`.
PCollection<FileInfo> FindFiles(const PBegin& begin, const FileSource& source,
                                const std::string& glob);

// For work that cannot be divided, which falls to the range that starts at 0. Returns whether this
// is that range, and leaves nothing to be split off.
bool ClaimAllIfFirst(RestrictionTracker<OffsetRange>& tracker);

// For a reader of a plain file that has met its end at `end`. Throws if that is too early.
void ClaimEndOfFile(const FileInfo& file, int64_t end, RestrictionTracker<OffsetRange>& tracker);

// The first line that starts at or after `offset`. In a file that is not plain, all lines count as
// starting at 0.
std::optional<std::string> FirstLineFrom(const FileInfo& file, const TextOptions& options,
                                         int64_t offset);

// Each file that matches, once, with the time at which it was found.
PCollection<FileInfo> WatchFiles(const PBegin& begin, const std::string& glob, Duration interval,
                                 std::optional<Duration> quiet_period);

}  // namespace joist::internal
