// An environment's dependencies, in one directory under the names that a harness expects.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "beam/provision_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

struct StagedFile {
  std::filesystem::path path;
  bool is_go_worker = false;
};

// Both fill `directory`/staged, and keep the order of the dependencies.

// For dependencies that are files on this machine.
absl::StatusOr<std::vector<StagedFile>> LinkStagedFiles(const fn_pb::ProvisionInfo& info,
                                                        const std::filesystem::path& directory);

// Asks the artifact endpoint of `info`, and checks the digests.
absl::StatusOr<std::vector<StagedFile>> DownloadStagedFiles(const fn_pb::ProvisionInfo& info,
                                                            const std::string& worker_id,
                                                            const std::filesystem::path& directory);

}  // namespace joist::internal
