#include "pipeline_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "joist/model/format.h"

namespace joist::internal {

absl::StatusOr<pipeline_pb::Pipeline> ReadPipelineFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return absl::NotFoundError(
        Format("Cannot read {}: {}.", path.string(), std::generic_category().message(errno)));
  }
  pipeline_pb::Pipeline pipeline;
  if (pipeline.ParseFromIstream(&file) && pipeline.has_components()) return pipeline;
  return absl::InvalidArgumentError(Format(
      "{} is not a serialized Pipeline proto, such as --dump_pipeline writes.", path.string()));
}

}  // namespace joist::internal
