#include "expansion/expansion_client.h"

#include <chrono>
#include <set>

#include <absl/strings/str_join.h>

#include "joist/model/format.h"
#include "joist/model/rpc.h"

namespace joist::internal {

ExpansionClient::ExpansionClient(std::string service, Duration timeout)
    : service_(std::move(service)), timeout_(timeout), stub_(OpenChannel(service_)) {}

absl::StatusOr<std::optional<pipeline_pb::Schema>> ExpansionClient::Discover(
    const std::string& identifier) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout_);
  expansion_pb::DiscoverSchemaTransformResponse response;
  const grpc::Status status = stub_.DiscoverSchemaTransform(&context, {}, &response);
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE ||
      status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    return Explain(status);
  }
  if (!status.ok() || !response.error().empty()) return std::nullopt;

  std::set<std::string> others;
  for (const auto& [name, config] : response.schema_transform_configs()) {
    if (name == identifier) return config.config_schema();
    others.insert(name);
  }
  return absl::NotFoundError(
      Format("the expansion service at {} has no schema transform '{}', only: {}", service_,
             identifier, others.empty() ? "none" : absl::StrJoin(others, ", ")));
}

absl::StatusOr<expansion_pb::ExpansionResponse> ExpansionClient::Expand(
    const expansion_pb::ExpansionRequest& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout_);
  expansion_pb::ExpansionResponse response;
  const grpc::Status status = stub_.Expand(&context, request, &response);
  if (!status.ok()) return Explain(status);
  if (response.error().empty()) return response;
  return Explain({grpc::StatusCode::UNKNOWN, response.error()});
}

absl::Status ExpansionClient::Explain(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::StatusCode::UNAVAILABLE:
      return absl::UnavailableError(
          Format("cannot reach the expansion service at {} ({}). Start it before this program",
                 service_, status.error_message()));
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return absl::DeadlineExceededError(
          Format("the expansion service at {} did not answer in {} ms. If it needs longer, use "
                 "WithTimeout",
                 service_, timeout_.count()));
    case grpc::StatusCode::UNIMPLEMENTED:
      return absl::UnimplementedError(Format("{} is not an expansion service", service_));
    default:
      return absl::UnknownError(Format("the expansion service at {} could not expand it: {}",
                                       service_, status.error_message()));
  }
}

}  // namespace joist::internal
