#include "submit/artifacts.h"

#include <chrono>
#include <fstream>

#include "beam/artifact_api.grpc.pb.h"
#include "beam/external_transforms.pb.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using Artifact = pipeline_pb::ArtifactInformation;
using Artifacts = google::protobuf::RepeatedPtrField<Artifact>;

// Its key is the expansion service, and its data the artifact as that service knows it.
constexpr urn::Urn kDeferredArtifact = "beam:artifact:type:deferred:v1";

// The path under which this process can always read its own program.
constexpr const char* kOwnProgram = "/proc/self/exe";

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr std::chrono::seconds kResolveTimeout{60};
constexpr std::chrono::minutes kFetchTimeout{10};
constexpr int kMaxNesting = 8;

// Calls `change` on each list of dependencies, those of any-of alternatives too.
void ChangeDependencies(pipeline_pb::Environment& environment,
                        const std::function<void(Artifacts&)>& change, int depth = 0) {
  if (!environment.dependencies().empty()) change(*environment.mutable_dependencies());
  pipeline_pb::AnyOfEnvironmentPayload any_of;
  if (environment.urn() != urn::kAnyOfEnvironment || depth == kMaxNesting ||
      !any_of.ParseFromString(environment.payload())) {
    return;
  }
  for (pipeline_pb::Environment& alternative : *any_of.mutable_environments()) {
    ChangeDependencies(alternative, change, depth + 1);
  }
  environment.set_payload(any_of.SerializeAsString());
}

absl::Status ExplainService(const grpc::Status& status, const std::string& service) {
  if (status.ok()) return absl::OkStatus();
  return absl::UnavailableError(
      Format("cannot get its workers' files from the expansion service at {} ({}). Keep the "
             "service running until the job is submitted",
             service, status.error_message()));
}

absl::Status Defer(const std::string& service, Artifacts& artifacts) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kResolveTimeout);
  job_pb::ArtifactRetrievalService::Stub stub(OpenChannel(service));
  job_pb::ResolveArtifactsRequest request;
  *request.mutable_artifacts() = artifacts;
  job_pb::ResolveArtifactsResponse response;
  JOIST_RETURN_IF_ERROR(
      ExplainService(stub.ResolveArtifacts(&context, request, &response), service));

  artifacts = response.replacements();
  for (Artifact& artifact : artifacts) {
    pipeline_pb::DeferredArtifactPayload deferred;
    deferred.set_key(service);
    deferred.set_data(artifact.SerializeAsString());
    artifact.set_type_urn(kDeferredArtifact);
    artifact.set_type_payload(deferred.SerializeAsString());
  }
  return absl::OkStatus();
}

absl::Status ReadDeferred(const Artifact& artifact, const ArtifactOffer::ChunkSink& send) {
  pipeline_pb::DeferredArtifactPayload deferred;
  deferred.ParseFromString(artifact.type_payload());
  job_pb::GetArtifactRequest request;
  request.mutable_artifact()->ParseFromString(deferred.data());

  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kFetchTimeout);
  job_pb::ArtifactRetrievalService::Stub stub(OpenChannel(deferred.key()));
  const auto stream = stub.GetArtifact(&context, request);
  for (job_pb::GetArtifactResponse response; stream->Read(&response);) {
    // A service's own chunks may be larger than the next receiver accepts.
    for (size_t start = 0; start < response.data().size(); start += kChunkBytes) {
      if (!send(response.data().substr(start, kChunkBytes))) return absl::OkStatus();
    }
  }
  return ExplainService(stream->Finish(), deferred.key());
}

absl::Status ReadOwnProgram(const ArtifactOffer::ChunkSink& send) {
  std::ifstream program(kOwnProgram, std::ios::binary);
  while (!program.eof()) {
    std::string chunk(kChunkBytes, '\0');
    program.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    if (!program && !program.eof()) {
      return absl::FailedPreconditionError("cannot read this program's own file, to stage it");
    }
    chunk.resize(static_cast<size_t>(program.gcount()));
    if (!send(std::move(chunk))) break;
  }
  return absl::OkStatus();
}

}  // namespace

Artifact OwnProgram() {
  pipeline_pb::ArtifactFilePayload file;
  file.set_path(kOwnProgram);
  Artifact program;
  program.set_type_urn(urn::kFileArtifact);
  program.set_type_payload(file.SerializeAsString());
  program.set_role_urn(urn::kWorkerBinaryRole);
  return program;
}

absl::Status DeferArtifacts(const std::string& service, pipeline_pb::Components& components) {
  absl::Status status;
  for (auto& [id, environment] : *components.mutable_environments()) {
    ChangeDependencies(environment, [&](Artifacts& artifacts) {
      if (status.ok()) status = Defer(service, artifacts);
    });
  }
  return status;
}

void ArtifactOffer::Add(const pipeline_pb::Components& components) {
  for (auto [id, environment] : components.environments()) {
    ChangeDependencies(environment, [&](const Artifacts& artifacts) {
      for (const Artifact& each : artifacts)
        declared_.emplace(each.type_urn(), each.type_payload());
    });
  }
}

absl::Status ArtifactOffer::Read(const Artifact& artifact, const ChunkSink& send) const {
  if (!declared_.contains({artifact.type_urn(), artifact.type_payload()})) {
    return absl::NotFoundError("this program was asked for a file that it never declared");
  }
  if (artifact.type_urn() == kDeferredArtifact) return ReadDeferred(artifact, send);
  return ReadOwnProgram(send);
}

}  // namespace joist::internal
