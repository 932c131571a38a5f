#include "joist/fnapi/environment.h"

#include <algorithm>
#include <functional>
#include <vector>

#include <absl/strings/ascii.h>

#include "beam/runner_api.pb.h"
#include "boot/harness_command.h"
#include "boot/sdk_image.h"
#include "joist/fnapi/presence.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using pipeline_pb::Environment;

constexpr int kMaxNesting = 8;

absl::Status Malformed(std::string_view problem) {
  return absl::InvalidArgumentError(Format("The pipeline has {}.", problem));
}

absl::Status Unsupported(std::string_view kind) {
  return absl::InvalidArgumentError(Format(
      "Joist cannot start workers in {}. Pass --environment_type LOOPBACK or PROCESS.", kind));
}

bool HasWorkerBinary(const Environment& environment) {
  return std::ranges::any_of(environment.dependencies(), [](const auto& dependency) {
    return dependency.role_urn() == urn::kWorkerBinaryRole;
  });
}

absl::Status CheckProcess(const Environment& environment) {
  pipeline_pb::ProcessPayload payload;
  if (!payload.ParseFromString(environment.payload())) {
    return Malformed("a malformed PROCESS environment");
  }
  if (HasWorkerBinary(environment) || !payload.command().empty()) return absl::OkStatus();
  return Malformed("a PROCESS environment with no command. Name one in --environment_config");
}

absl::Status CheckExternal(const Environment& environment) {
  pipeline_pb::ExternalPayload payload;
  if (!payload.ParseFromString(environment.payload())) {
    return Malformed("a malformed EXTERNAL environment");
  }
  if (!payload.endpoint().url().empty()) return absl::OkStatus();
  return Malformed("an EXTERNAL environment with no address. Give one in --environment_config");
}

absl::Status CheckDocker(const Environment& environment) {
  // Docker would take some other names for flags.
  const std::string image = ImageOf(environment);
  if (!image.empty() && absl::ascii_isalnum(image.front())) return absl::OkStatus();
  return Malformed(
      Format("a DOCKER environment with the image '{}'. Name one in --environment_config", image));
}

absl::Status CheckIsSdkImage(const Environment& environment) {
  const std::string image = ImageOf(environment);
  if (ParseSdkImage(image)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Format("The image '{}' needs Docker: only Beam's own images for Python, Java and Go run "
             "without it. Pass --without_docker false, or --environment_type PROCESS.",
             image));
}

absl::Status Check(const Environment& environment) {
  const std::string& kind = environment.urn();
  if (kind == urn::kProcessEnvironment) return CheckProcess(environment);
  if (kind == urn::kExternalEnvironment) return CheckExternal(environment);
  if (kind == urn::kDockerEnvironment) return CheckDocker(environment);
  if (kind == kHostEnvironmentUrn) return CheckIsSdkImage(environment);
  return Unsupported(Format("the environment '{}'", kind));
}

bool IsDocker(const Environment& environment) {
  return environment.urn() == urn::kDockerEnvironment;
}

absl::StatusOr<Environment> MakeStartable(Environment environment, DockerUse docker) {
  const bool moves_to_host = IsDocker(environment) && docker == DockerUse::kNever;
  if (moves_to_host) environment.set_urn(kHostEnvironmentUrn);
  JOIST_RETURN_IF_ERROR(Check(environment));
  if (moves_to_host) JOIST_RETURN_IF_ERROR(CheckHostVersions(*ParseSdkImage(ImageOf(environment))));
  return environment;
}

// The choice is final, since it decides which files are staged. So what can be known now is
// checked.
absl::StatusOr<Environment> TryAlternative(const Environment& alternative, DockerUse docker) {
  JOIST_ASSIGN_OR_RETURN(Environment environment, MakeStartable(alternative, docker));
  if (!HasWorkerBinary(environment)) JOIST_RETURN_IF_ERROR(CheckCommandIsPresent(environment));
  JOIST_RETURN_IF_ERROR(CheckPoolIsPresent(environment));
  return environment;
}

absl::Status AddAlternatives(const Environment& environment, int depth,
                             std::vector<Environment>& alternatives) {
  if (environment.urn() != urn::kAnyOfEnvironment) {
    alternatives.push_back(environment);
    return absl::OkStatus();
  }
  pipeline_pb::AnyOfEnvironmentPayload any_of;
  if (depth == kMaxNesting || !any_of.ParseFromString(environment.payload())) {
    return Malformed("a malformed any-of environment");
  }
  for (const Environment& alternative : any_of.environments()) {
    JOIST_RETURN_IF_ERROR(AddAlternatives(alternative, depth + 1, alternatives));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Environment> ChooseEnvironment(const std::string& serialized, DockerUse docker) {
  Environment environment;
  if (!environment.ParseFromString(serialized)) return Malformed("a malformed environment");
  if (environment.urn() != urn::kAnyOfEnvironment) return MakeStartable(environment, docker);

  std::vector<Environment> alternatives;
  JOIST_RETURN_IF_ERROR(AddAlternatives(environment, 0, alternatives));
  std::ranges::stable_partition(alternatives, std::not_fn(IsDocker));
  std::string refusal = "No alternative of an any-of environment can be started.";
  for (const Environment& alternative : alternatives) {
    absl::StatusOr<Environment> chosen = TryAlternative(alternative, docker);
    if (chosen.ok()) return chosen;
    refusal += Format("\n  {}", chosen.status().message());
  }
  return absl::InvalidArgumentError(refusal);
}

}  // namespace joist::internal
