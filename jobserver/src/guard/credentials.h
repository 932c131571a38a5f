// Turns a server's access rules into what gRPC enforces.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>

#include "joist/jobserver/access.h"

namespace joist::internal {

// Refuses rules that would let another machine in unchecked, unless they say so.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerAccess& access);

// Whether only this machine can reach a server that listens on `host`.
bool IsLoopbackHost(const std::string& host);

// The name under which clients reach the server.
std::string PublicHostOf(const ServerAccess& access);

// HOST:PORT, with brackets around an IPv6 address.
std::string JoinHostAndPort(const std::string& host, int port);

// Takes as long wherever the two differ.
bool IsSameToken(std::string_view offered, std::string_view token);

}  // namespace joist::internal
