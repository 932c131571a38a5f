#include "joist/model/artifacts.h"

#include <cerrno>
#include <chrono>
#include <fstream>
#include <system_error>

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
using StagingStream =
    grpc::ClientReaderWriter<job_pb::ArtifactResponseWrapper, job_pb::ArtifactRequestWrapper>;

// Its key is the expansion service, and its data the artifact as that service knows it.
constexpr urn::Urn kDeferredArtifact = "beam:artifact:type:deferred:v1";

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr std::chrono::seconds kResolveTimeout{60};
constexpr std::chrono::minutes kFetchTimeout{10};
constexpr std::chrono::minutes kStagingTimeout{10};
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

absl::Status ReadFile(const std::string& path, const ArtifactOffer::ChunkSink& send) {
  std::ifstream file(path, std::ios::binary);
  while (!file.eof()) {
    std::string chunk(kChunkBytes, '\0');
    file.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    if (!file && !file.eof()) {
      return absl::FailedPreconditionError(Format("cannot read {}, which the workers need: {}",
                                                  path, std::generic_category().message(errno)));
    }
    chunk.resize(static_cast<size_t>(file.gcount()));
    if (!send(std::move(chunk))) break;
  }
  return absl::OkStatus();
}

absl::Status SendArtifact(const ArtifactOffer& offer, const job_pb::GetArtifactRequest& request,
                          StagingStream& stream) {
  job_pb::ArtifactResponseWrapper reply;
  job_pb::GetArtifactResponse& part = *reply.mutable_get_artifact_response();
  JOIST_RETURN_IF_ERROR(offer.Read(request.artifact(), [&](std::string chunk) {
    part.set_data(std::move(chunk));
    return stream.Write(reply);
  }));
  part.clear_data();
  reply.set_is_last(true);
  stream.Write(reply);
  return absl::OkStatus();
}

}  // namespace

Artifact WorkerBinary(const std::string& path) {
  pipeline_pb::ArtifactFilePayload file;
  file.set_path(path);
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
  if (files_ == Files::kOnlyOwnProgram) return ReadFile(kOwnProgram, send);
  pipeline_pb::ArtifactFilePayload file;
  if (artifact.type_urn() == urn::kFileArtifact && file.ParseFromString(artifact.type_payload())) {
    return ReadFile(file.path(), send);
  }
  return absl::InvalidArgumentError(
      Format("the workers need a '{}', but only files can be staged", artifact.type_urn()));
}

grpc::Status ArtifactOffer::Stage(const std::shared_ptr<grpc::Channel>& channel,
                                  const std::string& token) const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kStagingTimeout);
  job_pb::ArtifactStagingService::Stub stub(channel);
  const std::unique_ptr<StagingStream> stream = stub.ReverseArtifactRetrievalService(&context);
  job_pb::ArtifactResponseWrapper hello;
  hello.set_staging_token(token);
  stream->Write(hello);

  for (job_pb::ArtifactRequestWrapper request; stream->Read(&request);) {
    if (request.has_get_artifact()) {
      const absl::Status sent = SendArtifact(*this, request.get_artifact(), *stream);
      // Whatever the cause, the server is not to blame.
      if (!sent.ok()) return {grpc::StatusCode::FAILED_PRECONDITION, std::string(sent.message())};
    } else {
      job_pb::ArtifactResponseWrapper reply;
      *reply.mutable_resolve_artifact_response()->mutable_replacements() =
          request.resolve_artifact().artifacts();
      stream->Write(reply);
    }
  }
  return stream->Finish();
}

}  // namespace joist::internal
