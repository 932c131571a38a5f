#include "joist/harness/listener.h"

#include <chrono>
#include <cstdint>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/synchronization/mutex.h>

#include "joist/model/format.h"
#include "joist/model/rpc.h"

namespace joist::internal {

absl::StatusOr<std::unique_ptr<RpcListener>> RpcListener::Start(
    const std::string& address, const std::vector<grpc::Service*>& services) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || !std::in_range<uint16_t>(port)) {
    return absl::InvalidArgumentError(Format("cannot listen on '{}': give HOST:PORT", address));
  }
  // Debian's Abseil tracks the order of all locks, gRPC's too, and aborts on what it suspects.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::ServerBuilder builder;
  ConfigureServer(builder);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  for (grpc::Service* service : services) builder.RegisterService(service);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError(Format(
        "cannot listen on {}: the port is in use, or the host is not this machine", address));
  }
  return std::make_unique<RpcListener>(std::move(server),
                                       Format("{}:{}", address.substr(0, colon), port));
}

RpcListener::RpcListener(std::unique_ptr<grpc::Server> server, std::string endpoint)
    : server_(std::move(server)), endpoint_(std::move(endpoint)) {}

RpcListener::~RpcListener() { server_->Shutdown(std::chrono::system_clock::now()); }

}  // namespace joist::internal
