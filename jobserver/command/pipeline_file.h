// A saved pipeline.
#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Reads a serialized Pipeline proto.
absl::StatusOr<pipeline_pb::Pipeline> ReadPipelineFile(const std::filesystem::path& path);

}  // namespace joist::internal
