#include "joist/fnapi/environment.h"

#include <algorithm>

#include "beam/runner_api.pb.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

constexpr int kMaxNesting = 8;

absl::Status Malformed(std::string_view problem) {
  return absl::InvalidArgumentError(Format("The pipeline has {}.", problem));
}

absl::Status Unsupported(std::string_view kind) {
  return absl::InvalidArgumentError(Format(
      "Joist cannot start workers in {}. Pass --environment_type LOOPBACK or PROCESS.", kind));
}

absl::Status CheckProcess(const pipeline_pb::Environment& environment) {
  pipeline_pb::ProcessPayload payload;
  if (!payload.ParseFromString(environment.payload())) {
    return Malformed("a malformed PROCESS environment");
  }
  const auto& dependencies = environment.dependencies();
  const bool has_binary = std::any_of(
      dependencies.begin(), dependencies.end(),
      [](const auto& dependency) { return dependency.role_urn() == urn::kWorkerBinaryRole; });
  if (has_binary || !payload.command().empty()) return absl::OkStatus();
  return Malformed("a PROCESS environment with no command. Name one in --environment_config");
}

absl::Status CheckExternal(const pipeline_pb::Environment& environment) {
  pipeline_pb::ExternalPayload payload;
  if (!payload.ParseFromString(environment.payload())) {
    return Malformed("a malformed EXTERNAL environment");
  }
  if (!payload.endpoint().url().empty()) return absl::OkStatus();
  return Malformed("an EXTERNAL environment with no address. Give one in --environment_config");
}

absl::StatusOr<pipeline_pb::Environment> Choose(const pipeline_pb::Environment& environment,
                                                int depth) {
  const std::string& kind = environment.urn();
  if (kind == urn::kProcessEnvironment) {
    JOIST_RETURN_IF_ERROR(CheckProcess(environment));
    return environment;
  }
  if (kind == urn::kExternalEnvironment) {
    JOIST_RETURN_IF_ERROR(CheckExternal(environment));
    return environment;
  }
  if (kind == urn::kDockerEnvironment) return Unsupported("a DOCKER environment");
  if (kind != urn::kAnyOfEnvironment) return Unsupported(Format("the environment '{}'", kind));

  pipeline_pb::AnyOfEnvironmentPayload any_of;
  if (depth == kMaxNesting || !any_of.ParseFromString(environment.payload())) {
    return Malformed("a malformed any-of environment");
  }
  for (const pipeline_pb::Environment& alternative : any_of.environments()) {
    if (auto chosen = Choose(alternative, depth + 1); chosen.ok()) return chosen;
  }
  return Unsupported("any alternative of an any-of environment");
}

}  // namespace

absl::StatusOr<pipeline_pb::Environment> ChooseEnvironment(const std::string& serialized) {
  pipeline_pb::Environment environment;
  if (!environment.ParseFromString(serialized)) return Malformed("a malformed environment");
  return Choose(environment, 0);
}

}  // namespace joist::internal
