// What the ways of reading text have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/io/file_system.h"
#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist::internal {

// Throws if no file matches.
std::vector<FileInfo> MatchSome(const std::string& glob);

// The first line that starts at or after `offset`.
std::optional<std::string> FirstLineFrom(const FileInfo& file, int64_t offset);

// Each file that matches, once, with the time at which it was found.
PCollection<FileInfo> WatchFiles(const PBegin& begin, const std::string& glob, Duration interval,
                                 std::optional<Duration> quiet_period);

}  // namespace joist::internal
