// How a Spark driver is started.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

#include "joist/fnapi/spawn.h"

namespace joist::internal {

struct SparkInstallation {
  std::filesystem::path java;
  std::filesystem::path jars;  // The directory of Spark's own.
  std::filesystem::path adapter;
};

// An error says what is missing or of the wrong version, and how to get it.
absl::StatusOr<SparkInstallation> FindSpark();

// The driver listens in `directory`. With an empty `master`, it runs its tasks itself. Fails if the
// master cannot be reached.
absl::StatusOr<Command> MakeDriverCommand(const std::string& master,
                                          const std::filesystem::path& directory);

}  // namespace joist::internal
