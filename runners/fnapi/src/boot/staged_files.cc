#include "boot/staged_files.h"

#include <cerrno>
#include <chrono>
#include <fstream>
#include <functional>
#include <system_error>

#include "beam/artifact_api.grpc.pb.h"
#include "joist/fnapi/artifact_file.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

using pipeline_pb::ArtifactInformation;
using Artifacts = google::protobuf::RepeatedPtrField<ArtifactInformation>;

constexpr const char* kGoWorkerRole = "beam:artifact:role:go_worker_binary:v1";
constexpr const char* kRequirementsRole = "beam:artifact:role:pip_requirements_file:v1";
constexpr std::chrono::minutes kCallTimeout{10};

absl::Status CannotWrite(const fs::path& path, const std::error_code& error) {
  return absl::FailedPreconditionError(
      Format("Cannot write the worker's file {}: {}.", path.string(), error.message()));
}

// An artifact with no name of its own gets one from its `position`.
absl::StatusOr<fs::path> StagedName(const ArtifactInformation& artifact, size_t position) {
  // python_boot.py finds these by their ending.
  if (artifact.role_urn() == kRequirementsRole) return Format("{}.pip-requirements", position);
  pipeline_pb::ArtifactStagingToRolePayload role;
  if (artifact.role_urn() != urn::kStagingToRole ||
      !role.ParseFromString(artifact.role_payload())) {
    return Format("{}-{}", position, fs::path(FileOf(artifact).path()).filename().string());
  }
  fs::path name = fs::path(role.staged_name()).lexically_normal();
  if (name.is_relative() && name.has_filename() && name != "." && *name.begin() != "..")
    return name;
  return absl::InvalidArgumentError(
      Format("The staged name '{}' is not that of a file inside the worker's directory.",
             role.staged_name()));
}

absl::StatusOr<std::vector<StagedFile>> Stage(
    const Artifacts& artifacts, const fs::path& directory,
    const std::function<absl::Status(const ArtifactInformation&, const fs::path&)>& create) {
  std::vector<StagedFile> files;
  for (const ArtifactInformation& artifact : artifacts) {
    JOIST_ASSIGN_OR_RETURN(const fs::path name, StagedName(artifact, files.size()));
    const StagedFile file{directory / "staged" / name, artifact.role_urn() == kGoWorkerRole};
    std::error_code error;
    fs::create_directories(file.path.parent_path(), error);
    if (!error) fs::remove(file.path, error);  // Of two with one name, the later counts.
    if (error) return CannotWrite(file.path, error);

    JOIST_RETURN_IF_ERROR(create(artifact, file.path));
    if (file.is_go_worker) {
      fs::permissions(file.path, fs::perms::owner_exec, fs::perm_options::add, error);
      if (error) return CannotWrite(file.path, error);
    }
    files.push_back(file);
  }
  return files;
}

absl::Status Link(const ArtifactInformation& artifact, const fs::path& path) {
  std::error_code error;
  fs::create_symlink(FileOf(artifact).path(), path, error);
  return error ? CannotWrite(path, error) : absl::OkStatus();
}

class ArtifactClient {
 public:
  ArtifactClient(std::string endpoint, std::string worker_id)
      : endpoint_(std::move(endpoint)),
        worker_id_(std::move(worker_id)),
        stub_(OpenChannel(endpoint_)) {}

  absl::StatusOr<Artifacts> Resolve(const Artifacts& artifacts) {
    grpc::ClientContext context;
    Prepare(context);
    job_pb::ResolveArtifactsRequest request;
    *request.mutable_artifacts() = artifacts;
    job_pb::ResolveArtifactsResponse response;
    const grpc::Status status = stub_.ResolveArtifacts(&context, request, &response);
    if (!status.ok()) return CannotFetch("the list of artifacts", status);
    return response.replacements();
  }

  absl::Status Download(const ArtifactInformation& artifact, const fs::path& path) {
    grpc::ClientContext context;
    Prepare(context);
    job_pb::GetArtifactRequest request;
    *request.mutable_artifact() = artifact;
    const auto reader = stub_.GetArtifact(&context, request);
    std::ofstream file(path, std::ios::binary);
    for (job_pb::GetArtifactResponse chunk; reader->Read(&chunk);) file << chunk.data();
    const grpc::Status status = reader->Finish();
    if (!status.ok()) return CannotFetch(Format("'{}'", path.filename().string()), status);
    file.close();
    if (!file) return CannotWrite(path, {errno, std::generic_category()});
    return CheckArtifactDigest(path, FileOf(artifact).sha256());
  }

 private:
  void Prepare(grpc::ClientContext& context) const {
    context.AddMetadata(kWorkerIdKey, worker_id_);
    context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  }

  absl::Status CannotFetch(const std::string& what, const grpc::Status& status) const {
    return absl::UnavailableError(
        Format("Cannot fetch {} from {}: {}", what, endpoint_, status.error_message()));
  }

  const std::string endpoint_;
  const std::string worker_id_;
  job_pb::ArtifactRetrievalService::Stub stub_;
};

}  // namespace

absl::StatusOr<std::vector<StagedFile>> LinkStagedFiles(const fn_pb::ProvisionInfo& info,
                                                        const fs::path& directory) {
  return Stage(info.dependencies(), directory, Link);
}

absl::StatusOr<std::vector<StagedFile>> DownloadStagedFiles(const fn_pb::ProvisionInfo& info,
                                                            const std::string& worker_id,
                                                            const fs::path& directory) {
  if (info.dependencies().empty()) return std::vector<StagedFile>();
  ArtifactClient client(info.artifact_endpoint().url(), worker_id);
  JOIST_ASSIGN_OR_RETURN(const Artifacts artifacts, client.Resolve(info.dependencies()));
  return Stage(artifacts, directory, std::bind_front(&ArtifactClient::Download, &client));
}

}  // namespace joist::internal
