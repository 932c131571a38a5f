// The streams of one harness.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>
#include <grpcpp/grpcpp.h>

#include "beam/fn_api.pb.h"
#include "beam/provision_api.pb.h"
#include "exchange.h"
#include "joist/fnapi/fn_server.h"
#include "lent_stream.h"
#include "whole_input.h"

namespace joist::internal {

using ControlStream =
    grpc::ServerReaderWriter<fn_pb::InstructionRequest, fn_pb::InstructionResponse>;
using DataStream = grpc::ServerReaderWriter<fn_pb::Elements, fn_pb::Elements>;

// Shared by a worker and the handlers of its harness's calls. Each stream is read by its handler's
// thread and written by its caller's, so that no write holds up a read. Thread-safe.
class Connection {
 public:
  // Counts one of the harness's streams as open while it lives.
  class OpenStream {
   public:
    OpenStream(Connection& connection, grpc::ServerContext& context);
    OpenStream(const OpenStream&) = delete;
    OpenStream& operator=(const OpenStream&) = delete;
    ~OpenStream();

   private:
    Connection& connection_;
    grpc::ServerContext& context_;
  };

  Connection(std::shared_ptr<const fn_pb::ProvisionInfo> provision_info,
             std::function<void(const WorkerLog&)> on_log, bool is_typescript);

  // For the handlers.
  const fn_pb::ProvisionInfo& provision_info() const { return *provision_info_; }
  grpc::Status ServeControl(grpc::ServerContext& context, ControlStream& stream);
  grpc::Status ServeData(grpc::ServerContext& context, DataStream& stream);
  void Log(const WorkerLog& log);
  void OnLogEnded();

  // Whether the harness opened its control stream, or the connection broke, within `timeout`.
  bool AwaitControl(absl::Duration timeout);

  // From now on `exchange` gets the bundle's outputs and response, and hears of a break.
  void StartBundle(const fn_pb::InstructionRequest& request,
                   const std::shared_ptr<Exchange>& exchange);

  // Waits for the harness to open its data stream, which it does lazily. False if data has stopped.
  bool WriteData(const fn_pb::Elements& elements);

  // Fails every write of data, so no later bundle can run. Requests are still answered.
  void StopData() { data_.Seal(); }

  // Names `request`, and returns the reply, which may hold an error of the harness's.
  absl::StatusOr<fn_pb::InstructionResponse> Call(fn_pb::InstructionRequest request,
                                                  absl::Duration timeout);

  // Ends the control and data streams, and fails all that waits on them. The first reason stays.
  void Break(const absl::Status& reason);

  absl::Status break_reason() const;  // OK if it has not broken.
  bool can_run_bundles() const { return !control_.has_ended() && !data_.has_ended(); }

  // Tells an idle harness to exit, by ending its control stream without an error. Breaks the
  // connection to any other, and then returns false.
  bool Dismiss();

  // Gives the harness `grace` to end its streams, or else its log, which it ends last: Java's
  // leaves the others open. Then ends the rest. Nothing is logged afterwards.
  void Close(absl::Duration grace);

 private:
  // Waits until a response is due. False if none ever will be.
  bool AwaitDueResponse();
  void Route(fn_pb::InstructionResponse response);
  void Send(const fn_pb::InstructionRequest& request);
  std::shared_ptr<Exchange> exchange() const;

  bool HasControlOrBroke() const { return has_control_ || !break_reason_.ok(); }
  bool HasWorkForControl() const { return !unanswered_.empty() || !break_reason_.ok(); }
  bool HasNoControl() const { return !has_control_; }
  bool HasHungUp() const { return open_streams_.empty() || has_log_ended_; }

  const std::shared_ptr<const fn_pb::ProvisionInfo> provision_info_;
  // An error on the control stream crashes TypeScript's harness, and the user's program with it.
  const bool spares_control_;
  LentStream<fn_pb::InstructionRequest, fn_pb::InstructionResponse> control_;
  LentStream<fn_pb::Elements, fn_pb::Elements> data_;
  std::optional<WholeInput> whole_input_;  // Used by the one thread that writes data.

  absl::Mutex log_mutex_;
  std::function<void(const WorkerLog&)> on_log_ ABSL_GUARDED_BY(log_mutex_);

  mutable absl::Mutex mutex_;
  absl::Status break_reason_ ABSL_GUARDED_BY(mutex_);
  bool has_control_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_dismissed_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_log_ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<grpc::ServerContext*> open_streams_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<Exchange> exchange_ ABSL_GUARDED_BY(mutex_);

  // The unanswered instructions, each with the place where a Call() awaits its reply, if one does.
  using ReplySlot = std::optional<fn_pb::InstructionResponse>;
  std::map<std::string, ReplySlot*> unanswered_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
