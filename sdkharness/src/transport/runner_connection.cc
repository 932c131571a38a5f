#include "transport/runner_connection.h"

#include <chrono>
#include <future>
#include <map>
#include <mutex>

#include "joist/model/proto_conversion.h"
#include "joist/model/rpc.h"
#include "joist/model/utf8.h"
#include "transport/data_stream.h"

namespace joist::internal {
namespace {

void SetStateKey(const StateRequest& request, fn_pb::StateKey& key) {
  const auto set_side_input = [&](auto* side_input) {
    side_input->set_transform_id(request.transform_id);
    side_input->set_side_input_id(request.name);
    side_input->set_window(request.window);
  };
  switch (request.kind) {
    case StateRequest::Kind::kIterableRest:
      return key.mutable_runner()->set_key(request.key);
    case StateRequest::Kind::kSideIterable:
      return set_side_input(key.mutable_iterable_side_input());
    case StateRequest::Kind::kSideMultimapKeys:
      return set_side_input(key.mutable_multimap_keys_side_input());
    case StateRequest::Kind::kSideMultimap:
      key.mutable_multimap_side_input()->set_key(request.key);
      return set_side_input(key.mutable_multimap_side_input());
    default:
      throw HarnessError("the C++ harness has no such kind of state");
  }
}

// One request at a time. Thread-safe.
class StateStream {
 public:
  StateStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id)
      : stub_(fn_pb::BeamFnState::NewStub(channel)) {
    context_.AddMetadata(kWorkerIdKey, worker_id);
    stream_ = stub_->State(&context_);
  }

  Page Read(const std::string& instruction_id, const StateRequest& read) {
    fn_pb::StateRequest request;
    request.set_instruction_id(instruction_id);
    SetStateKey(read, *request.mutable_state_key());
    request.mutable_get()->set_continuation_token(read.continuation);

    const std::lock_guard lock(mutex_);
    request.set_id(std::to_string(++last_id_));
    fn_pb::StateResponse response;
    if (!stream_->Write(request) || !stream_->Read(&response) || response.id() != request.id()) {
      throw HarnessError("the state stream to the runner was lost");
    }
    if (!response.error().empty()) throw HarnessError(response.error());
    return {std::move(*response.mutable_get()->mutable_data()),
            response.get().continuation_token()};
  }

  void Cancel() { context_.TryCancel(); }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<fn_pb::BeamFnState::Stub> stub_;
  std::mutex mutex_;
  std::unique_ptr<grpc::ClientReaderWriter<fn_pb::StateRequest, fn_pb::StateResponse>> stream_;
  int64_t last_id_ = 0;  // Guarded by mutex_, as is stream_.
};

// Thread-safe. A message that cannot be sent is dropped.
class LogStream {
 public:
  LogStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id)
      : stub_(fn_pb::BeamFnLogging::NewStub(channel)) {
    context_.AddMetadata(kWorkerIdKey, worker_id);
    stream_ = stub_->Logging(&context_);
  }

  // Gives the runner a moment to take the last messages.
  ~LogStream() {
    auto finished = std::async(std::launch::async, [this] {
      stream_->WritesDone();
      return stream_->Finish();
    });
    if (finished.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
      context_.TryCancel();
    }
  }

  void Write(const fn_pb::LogEntry::List& entries) {
    const std::lock_guard lock(mutex_);
    stream_->Write(entries);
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
    is_cancelled_ = true;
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

  std::optional<std::string> Receive() override { return data_.Receive(id_); }

  void Send(const std::string& sink_id, std::string values) override {
    fn_pb::Elements elements;
    AddData(elements, sink_id).set_data(std::move(values));
    data_.Send(elements);
  }

  void CloseSinks(const std::vector<std::string>& sink_ids) override {
    if (sink_ids.empty()) return;
    fn_pb::Elements elements;
    for (const std::string& sink_id : sink_ids) AddData(elements, sink_id).set_is_last(true);
    data_.Send(elements);
  }

  Page ReadState(const StateRequest& request) override {
    return streams_.State(state_endpoint_).Read(id_, request);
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
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    fn_pb::LogEntry::List entries;
    fn_pb::LogEntry& entry = *entries.add_log_entries();
    entry.set_severity(SeverityOf(level));
    *entry.mutable_timestamp() =
        TimestampToProto(Timestamp() + std::chrono::duration_cast<Duration>(now));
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

  Streams& streams_;
  DataStream& data_;
  const std::string id_;
  const std::string state_endpoint_;
  const std::vector<internal::CacheToken> cache_tokens_;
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
