#include "submit/environment.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "joist/model/artifacts.h"
#include "joist/model/check.h"
#include "joist/model/compact_values.h"
#include "joist/model/drain.h"
#include "joist/model/format.h"
#include "joist/model/packs.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

pipeline_pb::Environment OfKind(urn::Urn kind, const google::protobuf::Message& payload) {
  pipeline_pb::Environment environment;
  environment.set_urn(kind);
  environment.set_payload(payload.SerializeAsString());
  for (const urn::Urn capability :
       {urn::kBytesCoder,        urn::kStringCoder,         urn::kKvCoder,
        urn::kBoolCoder,         urn::kVarintCoder,         urn::kDoubleCoder,
        urn::kIterableCoder,     urn::kIntervalWindowCoder, urn::kLengthPrefixCoder,
        urn::kGlobalWindowCoder, urn::kWindowedValueCoder,  urn::kStateBackedIterableCoder,
        urn::kRowCoder,          urn::kTimerCoder,          urn::kNullableCoder,
        urn::kMultiCoreBundles,  urn::kProgressReporting,   urn::kTruncateSized,
        urn::kMergePacks,        urn::kCompactChunks}) {
    environment.add_capabilities(capability);
  }
  return environment;
}

pipeline_pb::Environment InPool(const std::string& endpoint, const std::string& token = "") {
  pipeline_pb::ExternalPayload payload;
  payload.mutable_endpoint()->set_url(endpoint);
  if (!token.empty()) (*payload.mutable_params())[LoopbackPool::kTokenParameter] = token;
  return OfKind(urn::kExternalEnvironment, payload);
}

// Whoever starts a worker can run this program's functions, with any fields. The token keeps the
// machine's other users from that.
absl::StatusOr<CppEnvironment> InOwnPool() {
  std::array<char, 12> random{};
  JOIST_CHECK(getentropy(random.data(), random.size()) == 0, "the system has no random generator");
  const std::string token = absl::BytesToHexString({random.data(), random.size()});
  JOIST_ASSIGN_OR_RETURN(auto pool, LoopbackPool::Start("127.0.0.1:0", token));
  return CppEnvironment{InPool(pool->endpoint(), token), std::move(pool)};
}

// The image's entry point is this program, so nothing is staged.
pipeline_pb::Environment InContainer(const std::string& image) {
  pipeline_pb::DockerPayload payload;
  payload.set_container_image(image);
  return OfKind(urn::kDockerEnvironment, payload);
}

// Joist's server runs the staged copy, and other runners the command.
pipeline_pb::Environment InProcess(const std::string& command, bool runner_is_embedded) {
  pipeline_pb::ProcessPayload payload;
  // This path holds the running program even if its file is replaced.
  payload.set_command(command.empty() ? Format("/proc/{}/exe", getpid()) : command);
  pipeline_pb::Environment environment = OfKind(urn::kProcessEnvironment, payload);
  if (command.empty() && !runner_is_embedded)
    *environment.add_dependencies() = WorkerBinary(kOwnProgram);
  return environment;
}

// For a pipeline that is submitted after this process has ended.
pipeline_pb::Environment InSavedProgram() {
  std::error_code ignored;  // Then the submission says that it cannot read the program.
  const std::string path = std::filesystem::read_symlink(kOwnProgram, ignored);
  pipeline_pb::Environment environment = InProcess(path, /*runner_is_embedded=*/false);
  *environment.add_dependencies() = WorkerBinary(path);
  return environment;
}

}  // namespace

std::string EnvironmentType(const PipelineOptions& options, bool runner_is_embedded) {
  if (!options.environment_type.empty()) return absl::AsciiStrToUpper(options.environment_type);
  const bool has_master = !options.flink_master.empty() || !options.spark_master.empty();
  const bool runs_here = runner_is_embedded && !has_master && options.dump_pipeline.empty();
  // A thread that is stuck cannot be stopped.
  return runs_here && !options.stuck_timeout ? "LOOPBACK" : "PROCESS";
}

absl::StatusOr<CppEnvironment> MakeEnvironment(const PipelineOptions& options,
                                               bool runner_is_embedded) {
  const std::string type = EnvironmentType(options, runner_is_embedded);
  const std::string& config = options.environment_config;
  if (type == "PROCESS" && config.empty() && !options.dump_pipeline.empty()) {
    return CppEnvironment{InSavedProgram()};
  }
  if (type == "PROCESS") return CppEnvironment{InProcess(config, runner_is_embedded)};
  if (type == "LOOPBACK") return InOwnPool();
  if (type != "EXTERNAL" && type != "DOCKER") {
    return absl::InvalidArgumentError(
        Format("--environment_type is '{}': use LOOPBACK, PROCESS, EXTERNAL or DOCKER",
               options.environment_type));
  }
  const bool is_docker = type == "DOCKER";
  if (config.empty()) {
    return absl::InvalidArgumentError(Format("--environment_type {} needs --environment_config {}",
                                             type, is_docker ? "IMAGE" : "HOST:PORT"));
  }
  return CppEnvironment{is_docker ? InContainer(config) : InPool(config)};
}

}  // namespace joist::internal
