// The files that a pipeline's workers need: this program, and whatever expansion services hold.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>

#include <absl/status/status.h>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// The running program, as the binary of a worker.
pipeline_pb::ArtifactInformation OwnProgram();

// Resolves the environments' dependencies with the expansion service that declared them, and marks
// each as held there. Its bytes are fetched only when someone asks an ArtifactOffer for them.
absl::Status DeferArtifacts(const std::string& service, pipeline_pb::Components& components);

// Gives out the artifacts that this program has declared, and no other file that a peer may name.
// Not thread-safe.
class ArtifactOffer {
 public:
  // Returns false to stop.
  using ChunkSink = std::function<bool(std::string chunk)>;

  void Add(const pipeline_pb::Components& components);

  absl::Status Read(const pipeline_pb::ArtifactInformation& artifact, const ChunkSink& send) const;

 private:
  std::set<std::pair<std::string, std::string>> declared_;  // Each one's type and its payload.
};

}  // namespace joist::internal
