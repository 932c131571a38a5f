#include "joist/model/rpc.h"

#include <cstdlib>

#include "beam/fn_api.grpc.pb.h"
#include "catch.h"
#include "joist/model/format.h"
#include "joist/model/protos.h"

namespace joist::internal {
namespace {

using Pool = fn_pb::BeamFnExternalWorkerPool;

// StartWorker answers with the caller's name and the request's id. StopWorker fails with the id.
class EchoServer final : public Pool::Service {
 public:
  explicit EchoServer(int port = 0) {
    grpc::ServerBuilder builder;
    ConfigureServer(builder);
    builder.AddListeningPort(Format("127.0.0.1:{}", port), grpc::InsecureServerCredentials(),
                             &port_);
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
  }

  int port() const { return port_; }
  std::string target() const { return Format("127.0.0.1:{}", port_); }

  grpc::Status StartWorker(grpc::ServerContext* context, const fn_pb::StartWorkerRequest* request,
                           fn_pb::StartWorkerResponse* response) override {
    response->set_error(Format("{}/{}", WorkerIdOf(*context), request->worker_id()));
    return grpc::Status::OK;
  }

  grpc::Status StopWorker(grpc::ServerContext*, const fn_pb::StopWorkerRequest* request,
                          fn_pb::StopWorkerResponse*) override {
    return ToGrpcStatus(absl::NotFoundError(request->worker_id()));
  }

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

// Empty if the call fails.
std::string Echo(const std::shared_ptr<grpc::Channel>& channel, const std::string& text) {
  grpc::ClientContext context;
  context.AddMetadata("worker_id", "w1");
  fn_pb::StartWorkerRequest request;
  fn_pb::StartWorkerResponse response;
  request.set_worker_id(text);
  return Pool::Stub(channel).StartWorker(&context, request, &response).ok() ? response.error() : "";
}

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST_CASE("a call carries its worker's name and a message beyond gRPC's default limit") {
  const EchoServer server;
  const std::string large(5 << 20, 'x');

  const bool echoed = Echo(OpenChannel(server.target()), large) == "w1/" + large;

  CHECK(echoed);
}

TEST_CASE("a long error reaches the client with its code and both its ends") {
  const EchoServer server;
  fn_pb::StopWorkerRequest request;
  request.set_worker_id("first");
  for (int i = 0; i < 50'000; ++i) request.mutable_worker_id()->append("€");
  request.mutable_worker_id()->append("last");
  grpc::ClientContext context;
  fn_pb::StopWorkerResponse response;

  const absl::Status status = FromGrpcStatus(
      Pool::Stub(OpenChannel(server.target())).StopWorker(&context, request, &response));

  const std::string message(status.message());
  CHECK(absl::IsNotFound(status));
  CHECK(message.starts_with("first€"));
  CHECK_THAT(message, test::HasText("€ [...] €"));
  CHECK(message.ends_with("€last"));
  CHECK(FromGrpcStatus(ToGrpcStatus(absl::OkStatus())).ok());
}

TEST_CASE("a server cannot take a port that is in use") {
  const EchoServer first;
  REQUIRE(first.port() != 0);

  CHECK(EchoServer(first.port()).port() == 0);
}

TEST_CASE("a channel to this machine bypasses the HTTP proxy") {
  const EchoServer server;
  const EchoServer useless_proxy;
  const ScopedVariable proxy("grpc_proxy", "http://" + useless_proxy.target());
  const ScopedVariable exceptions("no_grpc_proxy", "nothing.invalid");
  const auto ordinary = grpc::CreateChannel(server.target(), grpc::InsecureChannelCredentials());

  CHECK(Echo(ordinary, "hello").empty());
  CHECK(Echo(OpenChannel(server.target()), "hello") == "w1/hello");
}

TEST_CASE("loopback targets are told from others") {
  for (const char* target : {"localhost:1", "127.0.0.1:1", "127.1.2.3", "[::1]:1", "0.0.0.0:1",
                             "dns:///localhost:1", "ipv4:127.0.0.1:1", "unix:/a/socket"}) {
    CAPTURE(target);
    CHECK(IsLoopbackTarget(target));
  }
  for (const char* target :
       {"", "localhost.invalid:1", "127.invalid:1", "192.0.2.1:1", "[::2]:1"}) {
    CAPTURE(target);
    CHECK_FALSE(IsLoopbackTarget(target));
  }
}

}  // namespace
}  // namespace joist::internal
