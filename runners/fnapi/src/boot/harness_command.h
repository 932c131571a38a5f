// How the harnesses of Beam's own SDKs start outside their containers.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "beam/provision_api.pb.h"
#include "boot/sdk_image.h"
#include "boot/staged_files.h"
#include "joist/fnapi/spawn.h"

namespace joist::internal {

// Fails, with both versions and the fix, if this machine cannot stand in for the image.
absl::Status CheckHostVersions(const SdkImage& sdk);

struct HarnessSetup {
  SdkImage sdk;
  std::string worker_id;
  const fn_pb::ProvisionInfo& info;
  std::filesystem::path directory;  // The worker's own. It exists.
  std::vector<StagedFile> files;
};

// Writes what the harness reads at its start, and returns the command that starts it.
absl::StatusOr<Command> PrepareHarness(const HarnessSetup& setup);

}  // namespace joist::internal
