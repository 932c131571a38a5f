#include "durable/worker_pools.h"

#include <chrono>

#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

constexpr std::chrono::seconds kConnectTimeout{5};

// Unlike Channel::WaitForConnected(), returns as soon as the connection is refused.
bool CanConnect(const std::string& address) {
  const std::shared_ptr<grpc::Channel> channel = OpenChannel(address);
  const auto deadline = std::chrono::system_clock::now() + kConnectTimeout;
  grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
  while (state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) {
    if (!channel->WaitForStateChange(state, deadline)) return false;
    state = channel->GetState(/*try_to_connect=*/true);
  }
  return state == GRPC_CHANNEL_READY;
}

}  // namespace

absl::Status CheckWorkerPools(const Submission& submission) {
  for (const auto& [id, environment] : submission.environments) {
    pipeline_pb::ExternalPayload payload;
    if (environment.urn() != urn::kExternalEnvironment ||
        !payload.ParseFromString(environment.payload()) || CanConnect(payload.endpoint().url())) {
      continue;
    }
    return absl::UnavailableError(
        Format("Cannot reach the worker pool at {}. With LOOPBACK, that is the program which "
               "submitted the job.",
               payload.endpoint().url()));
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
