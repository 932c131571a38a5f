#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace joist::internal {

// Serves gRPC services, which must outlive it. Destroying it cancels their calls and waits for
// them.
class RpcListener {
 public:
  // `address` is HOST:PORT, and port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<RpcListener>> Start(
      const std::string& address, const std::vector<grpc::Service*>& services);

  RpcListener(std::unique_ptr<grpc::Server> server, std::string endpoint);
  ~RpcListener();

  const std::string& endpoint() const { return endpoint_; }

 private:
  std::unique_ptr<grpc::Server> server_;
  std::string endpoint_;
};

}  // namespace joist::internal
