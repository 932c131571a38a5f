#include "joist/fnapi/boot.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "beam/provision_api.grpc.pb.h"
#include "boot/harness_command.h"
#include "boot/janitor.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kProvisionTimeout{60};

absl::StatusOr<fn_pb::ProvisionInfo> Provision(const BootRequest& request) {
  grpc::ClientContext context;
  context.AddMetadata(kWorkerIdKey, UnquotedWorkerId(request.worker_id));
  context.set_deadline(std::chrono::system_clock::now() + kProvisionTimeout);
  fn_pb::GetProvisionInfoResponse response;
  fn_pb::ProvisionService::Stub stub(OpenChannel(request.provision_endpoint));
  const grpc::Status status = stub.GetProvisionInfo(&context, {}, &response);
  if (status.ok()) return response.info();
  return absl::UnavailableError(Format("The provision service at {} did not describe '{}': {}",
                                       request.provision_endpoint, request.worker_id,
                                       status.error_message()));
}

absl::Status FillEndpoint(const char* service, const std::string& flag,
                          pipeline_pb::ApiServiceDescriptor& endpoint) {
  if (endpoint.url().empty()) endpoint.set_url(flag);
  if (!endpoint.url().empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Format("The runner names no {0} endpoint. Pass --{0}_endpoint.", service));
}

absl::Status FillEndpoints(const BootRequest& request, fn_pb::ProvisionInfo& info) {
  JOIST_RETURN_IF_ERROR(
      FillEndpoint("control", request.control_endpoint, *info.mutable_control_endpoint()));
  JOIST_RETURN_IF_ERROR(
      FillEndpoint("logging", request.logging_endpoint, *info.mutable_logging_endpoint()));
  return FillEndpoint("artifact", request.artifact_endpoint, *info.mutable_artifact_endpoint());
}

// Other runners may give several workers one directory.
absl::StatusOr<fs::path> MakeOwnDirectory(const fs::path& parent) {
  std::error_code error;
  fs::path directory = fs::absolute(parent / RandomId("joist-boot"), error);
  if (!error) fs::create_directories(directory, error);
  if (!error) fs::permissions(directory, fs::perms::owner_all, error);
  if (!error) return directory;
  return absl::FailedPreconditionError(
      Format("Cannot create a directory in {}: {}.", parent.string(), error.message()));
}

SdkLanguage LanguageOf(const std::vector<StagedFile>& files) {
  const auto is_jar = [](const StagedFile& file) { return file.path.extension() == ".jar"; };
  if (std::ranges::any_of(files, &StagedFile::is_go_worker)) return SdkLanguage::kGo;
  return std::ranges::any_of(files, is_jar) ? SdkLanguage::kJava : SdkLanguage::kPython;
}

// Only Joist's own server says which SDK, in which versions, made the environment.
SdkImage ChooseSdk(const BootRequest& request, const fn_pb::ProvisionInfo& info,
                   const std::vector<StagedFile>& files) {
  if (request.sdk == "python") return {.language = SdkLanguage::kPython};
  if (request.sdk == "java") return {.language = SdkLanguage::kJava};
  if (request.sdk == "go") return {.language = SdkLanguage::kGo};
  const auto image = info.metadata().find(kSdkImageKey);
  return ParseSdkImage(image == info.metadata().end() ? "" : image->second)
      .value_or(SdkImage{.language = LanguageOf(files)});
}

}  // namespace

absl::Status Boot(const BootRequest& request) {
  JOIST_ASSIGN_OR_RETURN(fn_pb::ProvisionInfo info, Provision(request));
  JOIST_RETURN_IF_ERROR(FillEndpoints(request, info));
  HarnessSetup setup{.worker_id = UnquotedWorkerId(request.worker_id), .info = info};
  JOIST_ASSIGN_OR_RETURN(setup.directory, MakeOwnDirectory(request.semi_persist_directory));
  const bool is_under_joist = info.metadata().contains(kSdkImageKey);  // Which cleans up itself.
  if (!is_under_joist) JOIST_RETURN_IF_ERROR(RemoveAfterThisProcess(setup.directory));
  JOIST_ASSIGN_OR_RETURN(setup.files, DownloadStagedFiles(info, setup.worker_id, setup.directory));
  setup.sdk = ChooseSdk(request, info, setup.files);
  JOIST_RETURN_IF_ERROR(CheckHostVersions(setup.sdk));
  JOIST_ASSIGN_OR_RETURN(const Command command, PrepareHarness(setup));
  return Execute(command);
}

}  // namespace joist::internal
