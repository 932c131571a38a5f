#include "rig.h"

#include <utility>

#include <google/protobuf/struct.pb.h>

#include "beam/fn_api.grpc.pb.h"
#include "catch.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

void SetDeadline(grpc::ClientContext& context) {
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
}

class PoolService final : public fn_pb::BeamFnExternalWorkerPool::Service {
 public:
  explicit PoolService(Pool& pool) : pool_(pool) {}

  grpc::Status StartWorker(grpc::ServerContext* /*context*/,
                           const fn_pb::StartWorkerRequest* request,
                           fn_pb::StartWorkerResponse* response) override {
    response->set_error(pool_.start_error);
    pool_.starts.Put(*request);
    return grpc::Status::OK;
  }

  grpc::Status StopWorker(grpc::ServerContext* /*context*/, const fn_pb::StopWorkerRequest* request,
                          fn_pb::StopWorkerResponse* /*response*/) override {
    pool_.stops.Put(request->worker_id());
    return grpc::Status::OK;
  }

 private:
  Pool& pool_;
};

SdkProgram OneSinkProgram() {
  fn_pb::RemoteGrpcPort port;
  port.set_coder_id("coder");
  fn_pb::ProcessBundleDescriptor descriptor;
  for (const auto& [id, kind] : {std::pair("in", urn::kSource), std::pair("out", urn::kSink)}) {
    pipeline_pb::FunctionSpec& spec = *(*descriptor.mutable_transforms())[id].mutable_spec();
    spec.set_urn(kind);
    spec.set_payload(port.SerializeAsString());
  }
  return {.id = "program",
          .environment_id = "env",
          .descriptor = descriptor.SerializeAsString(),
          .source_id = "in",
          .sink_ids = {"out"}};
}

}  // namespace

Harness::Harness(const std::string& endpoint, std::string worker_id)
    : worker_id_(std::move(worker_id)), channel_(OpenChannel(endpoint)) {
  Identify(control_.context);
  control_.call = fn_pb::BeamFnControl::Stub(channel_).Control(&control_.context);
}

void Harness::Identify(grpc::ClientContext& context) const {
  context.AddMetadata(kWorkerIdKey, worker_id_);
  SetDeadline(context);
}

fn_pb::InstructionRequest Harness::NextRequest() {
  fn_pb::InstructionRequest request;
  REQUIRE(control_.call->Read(&request));
  return request;
}

void Harness::Reply(const fn_pb::InstructionRequest& request, fn_pb::InstructionResponse response) {
  response.set_instruction_id(request.instruction_id());
  control_.call->Write(response);
}

void Harness::Succeed(const fn_pb::InstructionRequest& request,
                      fn_pb::ProcessBundleResponse bundle) {
  fn_pb::InstructionResponse response;
  *response.mutable_process_bundle() = std::move(bundle);
  Reply(request, response);
}

void Harness::Refuse(const fn_pb::InstructionRequest& request, const std::string& error) {
  fn_pb::InstructionResponse response;
  response.set_error(error);
  Reply(request, response);
}

grpc::Status Harness::AwaitEndOfControl() {
  fn_pb::InstructionRequest request;
  REQUIRE_FALSE(control_.call->Read(&request));
  return control_.call->Finish();
}

void Harness::OpenData() {
  if (data_.call) return;
  Identify(data_.context);
  data_.call = fn_pb::BeamFnData::Stub(channel_).Data(&data_.context);
}

fn_pb::Elements Harness::NextElements() {
  OpenData();
  fn_pb::Elements elements;
  REQUIRE(data_.call->Read(&elements));
  return elements;
}

std::vector<fn_pb::Elements> Harness::ReadInput() {
  std::vector<fn_pb::Elements> messages;
  do {
    messages.push_back(NextElements());
  } while (messages.back().data().empty() || !messages.back().data(0).is_last());
  return messages;
}

void Harness::Send(const fn_pb::Elements& elements) {
  OpenData();
  data_.call->Write(elements);
}

void Harness::Emit(const std::string& instruction_id, const std::string& sink,
                   const std::string& bytes, bool is_last) {
  fn_pb::Elements elements;
  fn_pb::Elements::Data& data = *elements.add_data();
  data.set_instruction_id(instruction_id);
  data.set_transform_id(sink);
  data.set_data(bytes);
  data.set_is_last(is_last);
  Send(elements);
}

fn_pb::InstructionRequest Harness::WorkThroughBundle() {
  fn_pb::InstructionRequest request = NextRequest();
  ReadInput();
  Emit(request.instruction_id(), "out", "", true);
  return request;
}

void Harness::DropData() { data_.context.TryCancel(); }

fn_pb::StateResponse Harness::Ask(const fn_pb::StateRequest& request) {
  if (!state_.call) {
    SetDeadline(state_.context);
    state_.call = fn_pb::BeamFnState::Stub(channel_).State(&state_.context);
  }
  fn_pb::StateResponse response;
  REQUIRE(state_.call->Write(request));
  REQUIRE(state_.call->Read(&response));
  return response;
}

fn_pb::ProcessBundleDescriptor Harness::FetchDescriptor(const std::string& id) {
  grpc::ClientContext context;
  SetDeadline(context);
  fn_pb::GetProcessBundleDescriptorRequest request;
  request.set_process_bundle_descriptor_id(id);
  fn_pb::ProcessBundleDescriptor descriptor;
  fn_pb::BeamFnControl::Stub control(channel_);
  REQUIRE(control.GetProcessBundleDescriptor(&context, request, &descriptor).ok());
  return descriptor;
}

void Harness::Log(const fn_pb::LogEntry& entry) {
  if (!logging_.call) {
    Identify(logging_.context);
    logging_.call = fn_pb::BeamFnLogging::Stub(channel_).Logging(&logging_.context);
  }
  fn_pb::LogEntry::List list;
  *list.add_log_entries() = entry;
  REQUIRE(logging_.call->Write(list));
}

Pool::Pool() : service(std::make_unique<PoolService>(*this)) {
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(service.get());
  server = builder.BuildAndStart();
}

Pool::~Pool() { server->Shutdown(std::chrono::system_clock::now()); }

pipeline_pb::Environment Pool::Environment() const {
  pipeline_pb::ExternalPayload payload;
  payload.mutable_endpoint()->set_url(Format("127.0.0.1:{}", port));
  (*payload.mutable_params())["colour"] = "green";
  pipeline_pb::Environment environment;
  environment.set_urn(urn::kExternalEnvironment);
  environment.set_payload(payload.SerializeAsString());
  return environment;
}

absl::StatusOr<std::optional<InputChunk>> RecordingIo::NextInput() {
  if (!input_status.ok()) return input_status;
  if (has_endless_input) return InputChunk{.bytes = std::string(size_t{16} << 20, 'x'), .count = 1};
  if (input.empty()) return std::nullopt;
  InputChunk chunk = std::move(input.front());
  input.pop_front();
  return chunk;
}

absl::Status RecordingIo::OnOutput(size_t sink, std::string_view values) {
  outputs[sink] += values;
  arrivals.Put(std::string(values));
  return output_status;
}

absl::Status RecordingIo::OnTimers(size_t endpoint, std::string_view bytes) {
  timers[endpoint] += bytes;
  return absl::OkStatus();
}

absl::StatusOr<StatePage> RecordingIo::OnState(const StateRequest& request) {
  state_requests.Put(request);
  return page;
}

Rig::Rig()
    : directory(std::filesystem::temp_directory_path() / RandomId("joist-test")),
      program(OneSinkProgram()),
      server(FnServer::Start().value()) {
  std::filesystem::create_directory(directory);
}

Rig::~Rig() {
  if (attempt) attempt->Cancel();
  if (running_.valid()) running_.wait();
  harness.reset();
  attempt.reset();
  worker.reset();
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
}

absl::Status Rig::NewJob(const pipeline_pb::Environment& environment,
                         std::chrono::milliseconds connect_timeout) {
  google::protobuf::Struct options;
  (*options.mutable_fields())["beam:option:answer:v1"].set_string_value("42");
  auto made = server->NewFactory({.job_id = "job",
                                  .pipeline_options = options.SerializeAsString(),
                                  .environments = {{"env", environment.SerializeAsString()}},
                                  .scratch_directory = directory,
                                  .on_log = [this](const WorkerLog& log) { logs.Put(log); },
                                  .connect_timeout = connect_timeout});
  if (!made.ok()) return made.status();
  factory = *std::move(made);
  return absl::OkStatus();
}

Rig::Starting Rig::StartWorker() {
  return std::async(std::launch::async, [this] { return factory->Start("env"); });
}

void Rig::Connect(const pipeline_pb::Environment& environment,
                  std::chrono::milliseconds connect_timeout) {
  REQUIRE(NewJob(environment, connect_timeout).ok());
  Starting starting = StartWorker();
  const fn_pb::StartWorkerRequest request = pool.starts.Take();
  harness = std::make_unique<Harness>(request.control_endpoint().url(), request.worker_id());
  worker = starting.get().value();
}

void Rig::StartBundle() {
  attempt = worker->NewAttempt(program);
  running_ = std::async(std::launch::async, [this] { return attempt->Run(io); });
}

}  // namespace joist::internal
