#include "transport/runner_connection.h"

#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <utility>

#include "joist/harness/watermark.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/rpc.h"
#include "joist/model/utf8.h"
#include "transport/data_stream.h"
#include "transport/state_stream.h"

namespace joist::internal {
namespace {

constexpr std::chrono::seconds kHandOverTime(2);

// Thread-safe. A message that cannot be sent is dropped.
class LogStream {
 public:
  LogStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id)
      : stub_(fn_pb::BeamFnLogging::NewStub(channel)) {
    context_.AddMetadata(kWorkerIdKey, worker_id);
    stream_ = stub_->Logging(&context_);
  }

  // Gives the runner a moment to take the last messages.
  void End() {
    const auto finished = std::async(std::launch::async, [this] {
      const std::lock_guard lock(mutex_);
      stream_->WritesDone();
      stream_->Finish();
      stream_.reset();
    });
    if (finished.wait_for(kHandOverTime) != std::future_status::ready) context_.TryCancel();
  }

  void Write(const fn_pb::LogEntry::List& entries) {
    const std::lock_guard lock(mutex_);
    if (stream_ != nullptr) stream_->Write(entries);
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<fn_pb::BeamFnLogging::Stub> stub_;
  std::mutex mutex_;
  std::unique_ptr<grpc::ClientReaderWriter<fn_pb::LogEntry::List, fn_pb::LogControl>> stream_;
};

fn_pb::LogEntry::Severity::Enum SeverityOf(LogLevel level) {
  using Severity = fn_pb::LogEntry::Severity;
  switch (level) {
    case LogLevel::kDebug:
      return Severity::DEBUG;
    case LogLevel::kInfo:
      return Severity::INFO;
    case LogLevel::kWarning:
      return Severity::WARN;
    case LogLevel::kError:
      break;
  }
  return Severity::ERROR;
}

}  // namespace

class RunnerConnection::Streams {
 public:
  class Bundle;

  Streams(std::string worker_id, std::string logging_endpoint)
      : worker_id_(std::move(worker_id)), logging_endpoint_(std::move(logging_endpoint)) {}

  DataStream& Data(const std::string& endpoint) { return Open(data_, endpoint); }
  StateStream& State(const std::string& endpoint) { return Open(state_, endpoint); }
  LogStream* Logging() {
    return logging_endpoint_.empty() ? nullptr : &Open(logging_, logging_endpoint_);
  }

  void Cancel() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_cancelled_, true)) return;
    // The log first. A runner that has not yet seen it takes the others' end for the worker's.
    for (auto& [endpoint, stream] : logging_) stream.End();
    for (auto& [endpoint, stream] : data_) stream.Cancel();
    for (auto& [endpoint, stream] : state_) stream.Cancel();
  }

 private:
  template <typename Stream>
  Stream& Open(std::map<std::string, Stream>& streams, const std::string& endpoint) {
    const std::lock_guard lock(mutex_);
    if (is_cancelled_) throw HarnessError("the worker was stopped");
    std::shared_ptr<grpc::Channel>& channel = channels_[endpoint];
    if (channel == nullptr) channel = OpenChannel(endpoint);
    return streams.try_emplace(endpoint, channel, worker_id_).first->second;
  }

  const std::string worker_id_;
  const std::string logging_endpoint_;
  std::mutex mutex_;  // Guards all below. The maps are by endpoint.
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_;
  std::map<std::string, DataStream> data_;
  std::map<std::string, StateStream> state_;
  std::map<std::string, LogStream> logging_;
  bool is_cancelled_ = false;
};

class RunnerConnection::Streams::Bundle final : public BundleChannel {
 public:
  Bundle(Streams& streams, std::string id, const BundleSpec& spec,
         std::vector<internal::CacheToken> cache_tokens)
      : streams_(streams),
        data_(streams.Data(spec.data_endpoint)),
        id_(std::move(id)),
        state_endpoint_(spec.state_endpoint),
        cache_tokens_(std::move(cache_tokens)) {}

  ~Bundle() override { data_.Forget(id_); }

  void OpenTimers(std::vector<TimerEndpoint> endpoints, TimerHandler handler) override {
    timer_endpoints_ = std::move(endpoints);
    on_timers_ = std::move(handler);
  }

  void SendTimers(const TimerEndpoint& endpoint, std::string timers) override {
    fn_pb::Elements elements;
    AddTimers(elements, endpoint).set_timers(std::move(timers));
    data_.Send(elements);
  }

  std::optional<std::string> Receive() override {
    while (std::optional<DataStream::Chunk> chunk = data_.Receive(id_, timer_endpoints_.size())) {
      if (chunk->timer_family.empty()) return std::move(chunk->bytes);
      if (!on_timers_) throw HarnessError("the runner sent timers to a stage that has none");
      on_timers_(chunk->timer_family, chunk->bytes);
    }
    return std::nullopt;
  }

  void Send(const std::string& sink_id, std::string values) override {
    fn_pb::Elements elements;
    AddData(elements, sink_id).set_data(std::move(values));
    data_.Send(elements);
  }

  void CloseSinks(const std::vector<std::string>& sink_ids) override {
    if (sink_ids.empty() && timer_endpoints_.empty()) return;
    fn_pb::Elements elements;
    for (const std::string& sink_id : sink_ids) AddData(elements, sink_id).set_is_last(true);
    for (const TimerEndpoint& endpoint : timer_endpoints_)
      AddTimers(elements, endpoint).set_is_last(true);
    data_.Send(elements);
  }

  EncodedPage ReadState(const StateRequest& request) override {
    return streams_.State(state_endpoint_).Read(id_, request);
  }

  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests) override {
    return streams_.State(state_endpoint_).ReadSome(id_, requests);
  }

  void WriteState(const std::vector<StateRequest>& requests) override {
    streams_.State(state_endpoint_).Write(id_, requests);
  }

  std::string CacheToken(const std::string& transform_id,
                         const std::string& side_input_id) const override {
    for (const internal::CacheToken& token : cache_tokens_) {
      if (token.transform_id == transform_id && token.side_input_id == side_input_id) {
        return token.token;
      }
    }
    return {};
  }

  void Log(LogLevel level, const std::string& transform_id, std::string_view message) override {
    LogStream* const stream = streams_.Logging();
    if (stream == nullptr) return;

    fn_pb::LogEntry::List entries;
    fn_pb::LogEntry& entry = *entries.add_log_entries();
    entry.set_severity(SeverityOf(level));
    *entry.mutable_timestamp() = TimestampToProto(WallTime());
    entry.set_message(ToValidUtf8(message));
    entry.set_instruction_id(id_);
    entry.set_transform_id(transform_id);
    stream->Write(entries);
  }

 private:
  fn_pb::Elements::Data& AddData(fn_pb::Elements& elements, const std::string& sink_id) const {
    fn_pb::Elements::Data& data = *elements.add_data();
    data.set_instruction_id(id_);
    data.set_transform_id(sink_id);
    return data;
  }

  fn_pb::Elements::Timers& AddTimers(fn_pb::Elements& elements,
                                     const TimerEndpoint& endpoint) const {
    fn_pb::Elements::Timers& timers = *elements.add_timers();
    timers.set_instruction_id(id_);
    timers.set_transform_id(endpoint.transform_id);
    timers.set_timer_family_id(endpoint.family_id);
    return timers;
  }

  Streams& streams_;
  DataStream& data_;
  const std::string id_;
  const std::string state_endpoint_;
  const std::vector<internal::CacheToken> cache_tokens_;
  std::vector<TimerEndpoint> timer_endpoints_;
  TimerHandler on_timers_;
};

RunnerConnection::RunnerConnection(std::string worker_id, std::string logging_endpoint)
    : streams_(std::make_unique<Streams>(std::move(worker_id), std::move(logging_endpoint))) {}

RunnerConnection::~RunnerConnection() = default;

std::unique_ptr<BundleChannel> RunnerConnection::OpenBundle(const std::string& instruction_id,
                                                            const BundleSpec& spec,
                                                            std::vector<CacheToken> cache_tokens) {
  return std::make_unique<Streams::Bundle>(*streams_, instruction_id, spec,
                                           std::move(cache_tokens));
}

void RunnerConnection::Cancel() { streams_->Cancel(); }

}  // namespace joist::internal
