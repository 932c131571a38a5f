// What all of Joist's gRPC clients and servers share. Link joist_model_grpc.
#pragma once

#include <memory>
#include <string>

#include <absl/status/status.h>
#include <grpcpp/grpcpp.h>

namespace joist::internal {

// The metadata key under which a harness names itself on every call.
inline constexpr const char* kWorkerIdKey = "worker_id";

// Empty if the caller sent none.
std::string WorkerIdOf(const grpc::ServerContextBase& context);

// Prism quotes the id in a worker's arguments, as if a shell stood between it and the command.
std::string UnquotedWorkerId(const std::string& id);

// Shortens a long message: it travels in a header, and clients refuse large headers.
grpc::Status ToGrpcStatus(const absl::Status& status);
absl::Status FromGrpcStatus(const grpc::Status& status);

// Whether a gRPC target such as "localhost:8099" is on this machine.
bool IsLoopbackTarget(const std::string& target);

// A plaintext channel with a connection of its own and no limit on the size of messages. It
// bypasses any HTTP proxy if the target is on this machine.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& target);

// Lifts the limit on the size of messages, tolerates any rate of keepalive pings, and makes
// binding fail if the port is in use.
void ConfigureServer(grpc::ServerBuilder& builder);

}  // namespace joist::internal
