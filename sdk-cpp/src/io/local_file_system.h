#pragma once

#include <memory>

#include "joist/io/file_system.h"

namespace joist::internal {

// Takes plain paths, and those that start with file://.
std::shared_ptr<FileSystem> MakeLocalFileSystem();

}  // namespace joist::internal
