#include "staging_service.h"

#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>

#include "beam/artifact_api.grpc.pb.h"
#include "joist/fnapi/artifact_file.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

using pipeline_pb::ArtifactInformation;
using StagingStream =
    grpc::ServerReaderWriter<job_pb::ArtifactRequestWrapper, job_pb::ArtifactResponseWrapper>;

constexpr size_t kMaxNameLength = 100;

// One harmless path component that resembles the client's name for the file.
std::string SafeName(const std::string& client_path) {
  std::string name = fs::path(client_path).filename().string().substr(0, kMaxNameLength);
  for (char& c : name) {
    if (!absl::ascii_isalnum(c) && c != '.' && c != '-') c = '_';
  }
  return name.find_first_not_of('.') == std::string::npos ? "artifact" : name;
}

absl::Status CannotWrite(const fs::path& path, const std::error_code& error) {
  return absl::ResourceExhaustedError(
      Format("Cannot write the staged file {}: {}.", path.string(), error.message()));
}

// One client's staging call. Its replies name no request, so only one is open at a time.
class Stager {
 public:
  Stager(StagingStream& stream, fs::path directory, uint64_t max_bytes)
      : stream_(stream), directory_(std::move(directory)), max_bytes_(max_bytes) {}

  // Replaces the environment's dependencies with copies on this machine.
  absl::Status Stage(pipeline_pb::Environment& environment) {
    if (environment.dependencies().empty()) return absl::OkStatus();
    JOIST_RETURN_IF_ERROR(Resolve(environment));
    for (ArtifactInformation& artifact : *environment.mutable_dependencies()) {
      JOIST_ASSIGN_OR_RETURN(const fs::path copy, CopyOf(artifact));
      if (artifact.role_urn() == urn::kWorkerBinaryRole) {
        std::error_code error;
        fs::permissions(copy, fs::perms::owner_exec, fs::perm_options::add, error);
        if (error) return CannotWrite(copy, error);
      }
      MoveArtifact(artifact, copy);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Resolve(pipeline_pb::Environment& environment) {
    job_pb::ArtifactRequestWrapper request;
    *request.mutable_resolve_artifact()->mutable_artifacts() = environment.dependencies();
    job_pb::ArtifactResponseWrapper reply;
    if (!stream_.Write(request) || !stream_.Read(&reply) ||
        !reply.has_resolve_artifact_response()) {
      return absl::AbortedError("The client did not resolve the pipeline's dependencies.");
    }
    *environment.mutable_dependencies() = reply.resolve_artifact_response().replacements();
    return absl::OkStatus();
  }

  // Environments often share their dependencies, which are then fetched once.
  absl::StatusOr<fs::path> CopyOf(const ArtifactInformation& artifact) {
    const Source source(artifact.type_urn(), artifact.type_payload());
    if (const auto copy = copies_.find(source); copy != copies_.end()) return copy->second;

    const fs::path folder = directory_ / std::to_string(copies_.size());
    fs::path copy = folder / SafeName(FileOf(artifact).path());
    std::error_code error;
    if (!fs::create_directory(folder, error)) return CannotWrite(copy, error);
    JOIST_RETURN_IF_ERROR(Download(artifact, copy));
    JOIST_RETURN_IF_ERROR(CheckArtifactDigest(copy, FileOf(artifact).sha256()));
    copies_.emplace(source, copy);
    return copy;
  }

  absl::Status Download(const ArtifactInformation& artifact, const fs::path& path) {
    job_pb::ArtifactRequestWrapper request;
    *request.mutable_get_artifact()->mutable_artifact() = artifact;
    stream_.Write(request);  // If this fails, so does the first read.

    std::ofstream file(path, std::ios::binary);
    job_pb::ArtifactResponseWrapper reply;
    while (file && !reply.is_last()) {
      if (!stream_.Read(&reply) || reply.has_resolve_artifact_response()) {
        return absl::AbortedError(
            Format("The client did not send all of '{}'.", path.filename().string()));
      }
      bytes_ += reply.get_artifact_response().data().size();
      if (bytes_ > max_bytes_) {
        return absl::InvalidArgumentError(
            Format("With '{}', the job's artifacts pass the server's limit of {} "
                   "(--max-artifact-size).",
                   path.filename().string(), SizeOf(max_bytes_)));
      }
      file << reply.get_artifact_response().data();
    }
    if (file) file.close();
    return file ? absl::OkStatus() : CannotWrite(path, {errno, std::generic_category()});
  }

  using Source = std::pair<std::string, std::string>;  // An artifact's type and its payload.

  StagingStream& stream_;
  const fs::path directory_;
  const uint64_t max_bytes_;
  uint64_t bytes_ = 0;
  std::map<Source, fs::path> copies_;
};

class StagingService final : public job_pb::ArtifactStagingService::Service {
 public:
  StagingService(JobTable& jobs, uint64_t max_bytes) : jobs_(jobs), max_bytes_(max_bytes) {}

  grpc::Status ReverseArtifactRetrievalService(grpc::ServerContext* /*context*/,
                                               StagingStream* stream) override {
    return ToGrpcStatus(Serve(*stream));
  }

 private:
  absl::Status Serve(StagingStream& stream) {
    // TypeScript waits for the headers even of a call that has ended without them.
    stream.SendInitialMetadata();
    job_pb::ArtifactResponseWrapper first;
    if (!stream.Read(&first)) return absl::InvalidArgumentError("The client sent no token.");
    JOIST_ASSIGN_OR_RETURN(Submission submission, jobs_.TakePrepared(first.staging_token()));
    if (submission.needs_staging) {
      Stager stager(stream, submission.directory->staged(), max_bytes_);
      for (auto& [id, environment] : submission.environments) {
        JOIST_RETURN_IF_ERROR(stager.Stage(environment));
      }
      submission.needs_staging = false;
    }
    jobs_.PutPrepared(first.staging_token(), std::move(submission));
    return absl::OkStatus();
  }

  JobTable& jobs_;
  const uint64_t max_bytes_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStagingService(JobTable& jobs, const ServerLimits& limits) {
  return std::make_unique<StagingService>(jobs, limits.artifact_bytes);
}

}  // namespace joist::internal
