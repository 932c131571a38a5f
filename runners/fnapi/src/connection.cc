#include "connection.h"

#include <utility>

#include <google/protobuf/unknown_field_set.h>

#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"

namespace joist::internal {
namespace {

// For a harness that its pool has stopped to end its side of the control stream.
constexpr absl::Duration kEndOfControlTime = absl::Seconds(2);

absl::Status StreamEnded(std::string_view name) {
  return absl::UnavailableError(Format("The worker's {} stream ended.", name));
}

// gRPC does not tell the end of a stream from a message that it cannot parse. But only the attempt
// to parse clears the message, and with it a mark.
template <typename Stream, typename Message>
absl::Status ReadFrom(Stream& stream, std::string_view name, Message& message) {
  constexpr int kMark = google::protobuf::FieldDescriptor::kFirstReservedNumber;
  google::protobuf::UnknownFieldSet& marks =
      *Message::GetReflection()->MutableUnknownFields(&message);
  marks.AddVarint(kMark, 0);
  if (stream.Read(&message)) return absl::OkStatus();
  if (!marks.empty() && marks.field(0).number() == kMark) return StreamEnded(name);
  return Misbehaved(Format("sent a malformed message on its {} stream", name));
}

grpc::Status RefuseStream(std::string_view name) {
  return {grpc::StatusCode::FAILED_PRECONDITION,
          Format("This worker has stopped, or has opened a {} stream before.", name)};
}

}  // namespace

Connection::OpenStream::OpenStream(Connection& connection, grpc::ServerContext& context)
    : connection_(connection), context_(context) {
  const absl::MutexLock lock(&connection_.mutex_);
  connection_.open_streams_.insert(&context_);
}

Connection::OpenStream::~OpenStream() {
  const absl::MutexLock lock(&connection_.mutex_);
  connection_.open_streams_.erase(&context_);
}

Connection::Connection(std::shared_ptr<const fn_pb::ProvisionInfo> provision_info,
                       std::function<void(const WorkerLog&)> on_log, bool is_typescript)
    : provision_info_(std::move(provision_info)),
      spares_control_(is_typescript),
      on_log_(std::move(on_log)) {
  if (is_typescript) whole_input_.emplace();
}

// The handler reads only while a response is due. A blocked read can be ended only with an error,
// and harnesses skip their teardown when the control stream fails.
grpc::Status Connection::ServeControl(grpc::ServerContext& context, ControlStream& stream) {
  if (!control_.Lend(context, stream)) return RefuseStream("control");
  {
    const absl::MutexLock lock(&mutex_);
    has_control_ = true;
  }
  while (AwaitDueResponse()) {
    fn_pb::InstructionResponse response;
    if (const absl::Status read = ReadFrom(stream, "control", response); !read.ok()) {
      Break(read);
      break;
    }
    Route(std::move(response));
  }
  control_.Reclaim();
  const absl::MutexLock lock(&mutex_);
  has_control_ = false;
  return is_dismissed_ || spares_control_ ? grpc::Status::OK : ToGrpcStatus(break_reason_);
}

bool Connection::AwaitDueResponse() {
  const absl::MutexLock lock(&mutex_, absl::Condition(this, &Connection::HasWorkForControl));
  return break_reason_.ok();
}

void Connection::Route(fn_pb::InstructionResponse response) {
  {
    const absl::MutexLock lock(&mutex_);
    const auto instruction = unanswered_.extract(response.instruction_id());
    if (instruction.empty()) return;
    if (instruction.mapped() != nullptr) {
      *instruction.mapped() = std::move(response);
      return;
    }
  }
  const std::shared_ptr<Exchange> bundle = exchange();
  if (!bundle || bundle->instruction_id() != response.instruction_id()) return;
  if (response.error().empty() && !data_.was_lent()) {
    bundle->Fail(Misbehaved("finished a bundle without opening its data stream"));
  }
  bundle->OnResponse(std::move(response));
}

grpc::Status Connection::ServeData(grpc::ServerContext& context, DataStream& stream) {
  const OpenStream open(*this, context);
  const bool is_lent = data_.Lend(context, stream);
  // A bundle can fail before the stream opens. Its harness has done nothing wrong then.
  if (!is_lent && !data_.has_ended()) return RefuseStream("data");
  absl::Status read;
  while (true) {
    fn_pb::Elements elements;  // Not reused, which would keep the memory of the largest.
    read = ReadFrom(stream, "data", elements);
    if (!read.ok()) break;
    if (const std::shared_ptr<Exchange> bundle = exchange()) bundle->OnElements(elements);
  }
  if (is_lent) {
    Break(read);
    data_.Reclaim();
  }
  return grpc::Status::OK;
}

void Connection::Log(const WorkerLog& log) {
  const absl::MutexLock lock(&log_mutex_);
  if (on_log_) on_log_(log);
}

void Connection::OnLogEnded() {
  const absl::MutexLock lock(&mutex_);
  has_log_ended_ = true;
}

bool Connection::AwaitControl(absl::Duration timeout) {
  const absl::MutexLock lock(&mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(this, &Connection::HasControlOrBroke), timeout);
}

void Connection::StartBundle(const fn_pb::InstructionRequest& request,
                             const std::shared_ptr<Exchange>& exchange) {
  {
    const absl::MutexLock lock(&mutex_);
    exchange_ = exchange;
    unanswered_.emplace(request.instruction_id(), nullptr);
  }
  if (data_.has_ended()) Break(StreamEnded("data"));
  Send(request);
  if (const absl::Status reason = break_reason(); !reason.ok()) exchange->OnWorkerLost(reason);
}

bool Connection::WriteData(const fn_pb::Elements& elements) {
  if (!whole_input_) return data_.Write(elements);
  const absl::StatusOr<std::optional<fn_pb::Elements>> whole = whole_input_->Add(elements);
  if (!whole.ok()) {
    Break(whole.status());
    return false;
  }
  return !whole->has_value() || data_.Write(**whole);
}

absl::StatusOr<fn_pb::InstructionResponse> Connection::Call(fn_pb::InstructionRequest request,
                                                            absl::Duration timeout) {
  request.set_instruction_id(RandomId("request"));
  ReplySlot reply;
  {
    const absl::MutexLock lock(&mutex_);
    if (!break_reason_.ok()) return break_reason_;
    unanswered_.emplace(request.instruction_id(), &reply);
  }
  Send(request);

  const absl::MutexLock lock(&mutex_);
  const auto is_over = [&] { return reply || !break_reason_.ok(); };
  mutex_.AwaitWithTimeout(absl::Condition(&is_over), timeout);
  if (reply) return *std::move(reply);
  unanswered_[request.instruction_id()] = nullptr;
  if (!break_reason_.ok()) return break_reason_;
  return absl::UnavailableError(
      Format("The worker did not answer a request within {}.", absl::FormatDuration(timeout)));
}

void Connection::Send(const fn_pb::InstructionRequest& request) {
  if (!control_.Write(request)) Break(StreamEnded("control"));
}

std::shared_ptr<Exchange> Connection::exchange() const {
  const absl::MutexLock lock(&mutex_);
  return exchange_.lock();
}

void Connection::Break(const absl::Status& reason) {
  {
    const absl::MutexLock lock(&mutex_);
    if (!break_reason_.ok()) return;
    break_reason_ = reason;
  }
  if (const std::shared_ptr<Exchange> bundle = exchange()) bundle->OnWorkerLost(reason);
  if (spares_control_) {
    control_.Seal();  // If its handler is reading, Close() sees to it.
  } else {
    control_.Cancel();
  }
  data_.Cancel();
}

absl::Status Connection::break_reason() const {
  const absl::MutexLock lock(&mutex_);
  return break_reason_;
}

bool Connection::Dismiss() {
  const absl::Status stopped = absl::CancelledError("The worker was stopped.");
  {
    const absl::MutexLock lock(&mutex_);
    if (has_control_ && !HasWorkForControl()) {
      is_dismissed_ = true;
      break_reason_ = stopped;
      mutex_.Await(absl::Condition(this, &Connection::HasNoControl));
      return true;
    }
  }
  Break(stopped);
  return false;
}

void Connection::Close(absl::Duration grace) {
  {
    const absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(this, &Connection::HasHungUp), grace);
    for (grpc::ServerContext* const context : open_streams_) context->TryCancel();
    if (spares_control_) {
      mutex_.AwaitWithTimeout(absl::Condition(this, &Connection::HasNoControl), kEndOfControlTime);
    }
  }
  control_.Cancel();
  const absl::MutexLock lock(&log_mutex_);
  on_log_ = nullptr;
}

}  // namespace joist::internal
