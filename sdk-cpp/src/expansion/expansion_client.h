// The caller's side of the Expansion API.
#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "beam/expansion_api.grpc.pb.h"
#include "joist/model/protos.h"
#include "joist/model/time.h"

namespace joist::internal {

// Its errors name the service. Each call fails after `timeout`.
class ExpansionClient {
 public:
  ExpansionClient(std::string service, Duration timeout);

  // The schema of a schema transform's configuration, or nothing if the service cannot list its
  // transforms. Fails if it can, and this is not among them.
  absl::StatusOr<std::optional<pipeline_pb::Schema>> Discover(const std::string& identifier);

  absl::StatusOr<expansion_pb::ExpansionResponse> Expand(
      const expansion_pb::ExpansionRequest& request);

 private:
  absl::Status Explain(const grpc::Status& status) const;

  const std::string service_;
  const Duration timeout_;
  expansion_pb::ExpansionService::Stub stub_;
};

}  // namespace joist::internal
