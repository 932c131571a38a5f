#pragma once

#include <string>

#include "joist/io/file_transforms.h"
#include "joist/pcollection.h"

namespace joist::internal {

struct PaneFiles {
  std::string prefix;
  ShardStyle style;
  std::string directory;  // For files that are not yet complete.
  int shards = 1;
};

// Writes files for each window and pane, and gives their names.
PCollection<std::string> WritePanes(const PCollection<std::string>& lines, const PaneFiles& files);

}  // namespace joist::internal
