// The files that a pipeline's workers need: this program, and whatever expansion services hold.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include <absl/status/status.h>
#include <grpcpp/grpcpp.h>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// The path under which this process can always read its own program.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

// A program, as the binary of a worker.
pipeline_pb::ArtifactInformation WorkerBinary(const std::string& path);

// Resolves the environments' dependencies with the expansion service that declared them, and marks
// each as held there. Its bytes are fetched only when someone asks an ArtifactOffer for them.
absl::Status DeferArtifacts(const std::string& service, pipeline_pb::Components& components);

// Gives out the artifacts that this program has declared, and no other file that a peer may name.
// Not thread-safe.
class ArtifactOffer {
 public:
  // Returns false to stop.
  using ChunkSink = std::function<bool(std::string chunk)>;

  // Which of the declared files it reads. Others may have had a say in a program's components.
  enum class Files : uint8_t { kOnlyOwnProgram, kAny };

  explicit ArtifactOffer(Files files = Files::kOnlyOwnProgram) : files_(files) {}

  void Add(const pipeline_pb::Components& components);

  absl::Status Read(const pipeline_pb::ArtifactInformation& artifact, const ChunkSink& send) const;

  // Answers a job server's staging service until that has all it wants.
  grpc::Status Stage(const std::shared_ptr<grpc::Channel>& channel, const std::string& token) const;

 private:
  Files files_;
  std::set<std::pair<std::string, std::string>> declared_;  // Each one's type and its payload.
};

}  // namespace joist::internal
