// A real FnServer, and harnesses that a test plays by hand over real gRPC.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

#include "beam/fn_api.pb.h"
#include "joist/fnapi/fn_server.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Turns a hang into a failure. No passing test waits this long.
inline constexpr std::chrono::seconds kPatience{60};

// Hands values from the server's threads to the test's.
template <typename T>
class Inbox {
 public:
  void Put(T value) {
    const absl::MutexLock lock(&mutex_);
    values_.push_back(std::move(value));
  }

  T Take() {
    const absl::MutexLock lock(&mutex_);
    const auto has_value = [this] { return !values_.empty(); };
    if (!mutex_.AwaitWithTimeout(absl::Condition(&has_value), absl::FromChrono(kPatience))) {
      throw std::runtime_error("nothing arrived");
    }
    T value = std::move(values_.front());
    values_.pop_front();
    return value;
  }

 private:
  absl::Mutex mutex_;
  std::deque<T> values_ ABSL_GUARDED_BY(mutex_);
};

// A harness's end of its streams. All but the control stream open when first used.
class Harness {
 public:
  template <typename Out, typename In>
  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReaderWriter<Out, In>> call;
  };

  Harness(const std::string& endpoint, std::string worker_id);

  // Makes `context` name this worker, and gives it a deadline.
  void Identify(grpc::ClientContext& context) const;

  fn_pb::InstructionRequest NextRequest();
  void Reply(const fn_pb::InstructionRequest& request, fn_pb::InstructionResponse response);
  void Succeed(const fn_pb::InstructionRequest& request, fn_pb::ProcessBundleResponse bundle = {});
  void Refuse(const fn_pb::InstructionRequest& request, const std::string& error);
  grpc::Status AwaitEndOfControl();

  fn_pb::Elements NextElements();
  std::vector<fn_pb::Elements> ReadInput();  // Up to and with the end markers.
  void Send(const fn_pb::Elements& elements);
  void Emit(const std::string& instruction_id, const std::string& sink, const std::string& bytes,
            bool is_last);

  // Reads the input of the next bundle, and ends its sink "out". Leaves the response to the test.
  fn_pb::InstructionRequest WorkThroughBundle();

  fn_pb::StateResponse Ask(const fn_pb::StateRequest& request);  // Sends no worker id.
  fn_pb::ProcessBundleDescriptor FetchDescriptor(const std::string& id);
  void Log(const fn_pb::LogEntry& entry);

  void EndControl() { control_.call->WritesDone(); }
  void DropControl() { control_.context.TryCancel(); }
  void DropData();

  const std::string& worker_id() const { return worker_id_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

 private:
  void OpenData();

  const std::string worker_id_;
  const std::shared_ptr<grpc::Channel> channel_;
  Stream<fn_pb::InstructionResponse, fn_pb::InstructionRequest> control_;
  Stream<fn_pb::Elements, fn_pb::Elements> data_;
  Stream<fn_pb::StateRequest, fn_pb::StateResponse> state_;
  Stream<fn_pb::LogEntry::List, fn_pb::LogControl> logging_;
};

// A worker pool that reports what it is asked, and starts nothing.
struct Pool {
  Pool();
  ~Pool();

  pipeline_pb::Environment Environment() const;

  std::string start_error;
  Inbox<fn_pb::StartWorkerRequest> starts;
  Inbox<std::string> stops;
  int port = 0;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
};

// Feeds the given chunks, and records all that it is given.
struct RecordingIo final : BundleIo {
  std::vector<CacheToken> CacheTokens() const override { return tokens; }
  absl::StatusOr<std::optional<InputChunk>> NextInput() override;
  absl::Status OnOutput(size_t sink, std::string_view values) override;
  absl::Status OnTimers(size_t endpoint, std::string_view bytes) override;
  absl::StatusOr<StatePage> OnState(const StateRequest& request) override;

  std::vector<CacheToken> tokens;
  std::deque<InputChunk> input;
  bool has_endless_input = false;
  absl::Status input_status;
  absl::Status output_status;
  absl::StatusOr<StatePage> page = StatePage{};

  std::map<size_t, std::string> outputs;
  std::map<size_t, std::string> timers;
  Inbox<std::string> arrivals;  // Each output as it comes.
  Inbox<StateRequest> state_requests;
};

// A server with one job, whose only environment is "env".
class Rig {
 public:
  using Starting = std::future<absl::StatusOr<std::unique_ptr<Worker>>>;

  Rig();
  ~Rig();

  absl::Status NewJob(const pipeline_pb::Environment& environment,
                      std::chrono::milliseconds connect_timeout = kPatience);
  Starting StartWorker();

  // Starts `worker` in the pool, and connects `harness` as its harness.
  void Connect(const pipeline_pb::Environment& environment,
               std::chrono::milliseconds connect_timeout = kPatience);
  void Connect() { Connect(pool.Environment()); }

  // Runs a new attempt at `program` with `io`, on another thread.
  void StartBundle();
  absl::StatusOr<BundleResult> AwaitBundle() { return running_.get(); }

  std::filesystem::path directory;
  Pool pool;
  Inbox<WorkerLog> logs;
  SdkProgram program;  // From the source "in" to the sink "out".
  RecordingIo io;
  std::unique_ptr<FnServer> server;
  std::unique_ptr<WorkerFactory> factory;
  std::unique_ptr<Worker> worker;
  std::unique_ptr<Attempt> attempt;
  std::unique_ptr<Harness> harness;

 private:
  std::future<absl::StatusOr<BundleResult>> running_;
};

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace joist::internal
