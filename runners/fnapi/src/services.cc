#include "services.h"

#include <algorithm>
#include <fstream>
#include <optional>
#include <utility>

#include "beam/artifact_api.grpc.pb.h"
#include "beam/fn_api.grpc.pb.h"
#include "beam/provision_api.grpc.pb.h"
#include "joist/fnapi/artifact_file.h"
#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/state_batches.h"
#include "joist/model/status.h"
#include "messages.h"

namespace joist::internal {
namespace {

using LogStream = grpc::ServerReaderWriter<fn_pb::LogControl, fn_pb::LogEntry::List>;

constexpr std::streamsize kArtifactChunkBytes = 1 << 20;

grpc::Status UnknownWorker() {
  return {grpc::StatusCode::NOT_FOUND,
          Format("The call's '{}' metadata names no running worker.", kWorkerIdKey)};
}

// A generated service, with the routes that its calls follow.
template <typename Api>
class RoutedService : public Api::Service {
 public:
  explicit RoutedService(const Routes& routes) : routes_(routes) {}

 protected:
  const Routes& routes() const { return routes_; }

  // Null if the caller is not a running worker.
  std::shared_ptr<Connection> Caller(const grpc::ServerContext& context) const {
    return routes_.workers.Find(WorkerIdOf(context));
  }

 private:
  const Routes& routes_;
};

class ControlService final : public RoutedService<fn_pb::BeamFnControl> {
 public:
  using RoutedService::RoutedService;

  grpc::Status Control(grpc::ServerContext* context, ControlStream* stream) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    return caller ? caller->ServeControl(*context, *stream) : UnknownWorker();
  }

  grpc::Status GetProcessBundleDescriptor(grpc::ServerContext* /*context*/,
                                          const fn_pb::GetProcessBundleDescriptorRequest* request,
                                          fn_pb::ProcessBundleDescriptor* response) override {
    const auto descriptor = routes().descriptors.Find(request->process_bundle_descriptor_id());
    if (!descriptor) return {grpc::StatusCode::NOT_FOUND, "No running job has that descriptor."};
    *response = *descriptor;
    return grpc::Status::OK;
  }
};

class DataService final : public RoutedService<fn_pb::BeamFnData> {
 public:
  using RoutedService::RoutedService;

  grpc::Status Data(grpc::ServerContext* context, DataStream* stream) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    return caller ? caller->ServeData(*context, *stream) : UnknownWorker();
  }
};

// Routes each request by its instruction id, since some harnesses send no worker id here.
class StateService final : public RoutedService<fn_pb::BeamFnState> {
 public:
  using RoutedService::RoutedService;

  grpc::Status State(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<fn_pb::StateResponse, fn_pb::StateRequest>* stream) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    std::optional<Connection::OpenStream> open;
    if (caller) open.emplace(*caller, *context);
    context->AddInitialMetadata(kAcceptsStateBatches, "1");
    for (fn_pb::StateRequest request; stream->Read(&request);) {
      absl::StatusOr<StatePage> page = Answer(request);
      if (!stream->Write(StateReply(request, std::move(page)))) break;
    }
    return grpc::Status::OK;
  }

 private:
  absl::StatusOr<StatePage> Answer(fn_pb::StateRequest& request) const {
    const std::shared_ptr<Exchange> bundle = routes().bundles.Find(request.instruction_id());
    if (!bundle) return absl::NotFoundError("No running bundle has that instruction id.");
    if (request.state_key().runner().key() != kStateBatchKey) return AnswerOne(*bundle, request);
    return AnswerBatch(*bundle, request.get().continuation_token());
  }

  static absl::StatusOr<StatePage> AnswerOne(Exchange& bundle, fn_pb::StateRequest& request) {
    const absl::StatusOr<StateRequest> taken = TakeStateRequest(request);
    if (taken.ok()) return bundle.OnState(*taken);
    bundle.Fail(absl::AbortedError(taken.status().message()));
    return taken.status();
  }

  static absl::StatusOr<StatePage> AnswerBatch(Exchange& bundle, std::string_view batch) {
    ByteWriter reply;
    bool is_reply_full = false;
    StateRequest request;
    for (ByteReader in(batch); !in.done();) {
      ReadFromStateBatch(in, request);
      if (!in.ok()) {
        absl::Status failure = Misbehaved("sent a malformed batch of state requests");
        bundle.Fail(failure);
        return failure;
      }
      const bool is_read = request.operation == StateRequest::Operation::kGet;
      if (is_read && is_reply_full) continue;
      JOIST_ASSIGN_OR_RETURN(const StatePage page, bundle.OnState(request));
      if (!is_read) continue;
      is_reply_full =
          !page.continuation.empty() || reply.size() + page.data.size() > kMaxStateBatchReply;
      if (!is_reply_full) reply.PutBytes(page.data);
    }
    return StatePage{.data = reply.Release()};
  }
};

class LoggingService final : public RoutedService<fn_pb::BeamFnLogging> {
 public:
  using RoutedService::RoutedService;

  grpc::Status Logging(grpc::ServerContext* context, LogStream* stream) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    if (!caller) return UnknownWorker();
    Relay(*caller, *context, *stream);
    caller->OnLogEnded();  // After the stream has left those that the connection would cancel.
    return grpc::Status::OK;
  }

 private:
  static void Relay(Connection& caller, grpc::ServerContext& context, LogStream& stream) {
    const Connection::OpenStream open(caller, context);
    for (fn_pb::LogEntry::List list; stream.Read(&list);) {
      for (const fn_pb::LogEntry& entry : list.log_entries()) caller.Log(LogFromProto(entry));
    }
  }
};

class ProvisionService final : public RoutedService<fn_pb::ProvisionService> {
 public:
  using RoutedService::RoutedService;

  grpc::Status GetProvisionInfo(grpc::ServerContext* context,
                                const fn_pb::GetProvisionInfoRequest* /*request*/,
                                fn_pb::GetProvisionInfoResponse* response) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    if (!caller) return UnknownWorker();
    *response->mutable_info() = caller->provision_info();
    return grpc::Status::OK;
  }
};

// Serves a worker the files that its own environment depends on, and no others.
class ArtifactService final : public RoutedService<job_pb::ArtifactRetrievalService> {
 public:
  using RoutedService::RoutedService;

  grpc::Status ResolveArtifacts(grpc::ServerContext* context,
                                const job_pb::ResolveArtifactsRequest* request,
                                job_pb::ResolveArtifactsResponse* response) override {
    if (!Caller(*context)) return UnknownWorker();
    *response->mutable_replacements() = request->artifacts();
    return grpc::Status::OK;
  }

  grpc::Status GetArtifact(grpc::ServerContext* context, const job_pb::GetArtifactRequest* request,
                           grpc::ServerWriter<job_pb::GetArtifactResponse>* writer) override {
    const std::shared_ptr<Connection> caller = Caller(*context);
    if (!caller) return UnknownWorker();
    const std::string path = FileOf(request->artifact()).path();
    const auto& dependencies = caller->provision_info().dependencies();
    const auto is_wanted = [&](const auto& dependency) {
      return FileOf(dependency).path() == path;
    };
    if (path.empty() || std::none_of(dependencies.begin(), dependencies.end(), is_wanted)) {
      return {grpc::StatusCode::NOT_FOUND, "The worker's environment has no such dependency."};
    }
    return SendFile(path, *writer);
  }

 private:
  static grpc::Status SendFile(const std::string& path,
                               grpc::ServerWriter<job_pb::GetArtifactResponse>& writer) {
    std::ifstream file(path, std::ios::binary);
    job_pb::GetArtifactResponse chunk;
    std::string& data = *chunk.mutable_data();
    while (file) {
      data.resize(kArtifactChunkBytes);
      file.read(data.data(), kArtifactChunkBytes);
      data.resize(file.gcount());
      if (!data.empty() && !writer.Write(chunk)) return grpc::Status::CANCELLED;
    }
    if (file.eof()) return grpc::Status::OK;
    return {grpc::StatusCode::DATA_LOSS, Format("Cannot read the staged file {}.", path)};
  }
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(const Routes& routes) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<ControlService>(routes));
  services.push_back(std::make_unique<DataService>(routes));
  services.push_back(std::make_unique<StateService>(routes));
  services.push_back(std::make_unique<LoggingService>(routes));
  services.push_back(std::make_unique<ProvisionService>(routes));
  services.push_back(std::make_unique<ArtifactService>(routes));
  return services;
}

}  // namespace joist::internal
