// Artifacts that are files on this machine.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/status.h>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Empty for an artifact that is not a file.
pipeline_pb::ArtifactFilePayload FileOf(const pipeline_pb::ArtifactInformation& artifact);

// Makes it the file at `path`. Its role and its digest stay.
void MoveArtifact(pipeline_pb::ArtifactInformation& artifact, const std::filesystem::path& path);

// kDataLoss unless `file` has the hexadecimal digest `sha256`. An empty digest promises nothing.
absl::Status CheckArtifactDigest(const std::filesystem::path& file, const std::string& sha256);

}  // namespace joist::internal
