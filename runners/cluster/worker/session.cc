#include "session.h"

#include <filesystem>
#include <memory>
#include <utility>

#include <absl/synchronization/notification.h>

#include "joist/model/format.h"
#include "stage_task.h"
#include "task_graph.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<TaskIdentity> ReadIdentity(const Plan& plan, const RequestFrame& frame) {
  ByteReader in(frame.body);
  const TaskIdentity identity{.stage = static_cast<StageId>(frame.first),
                              .partition = static_cast<int>(frame.second),
                              .parallelism = static_cast<int>(in.GetBigEndian<uint32_t>()),
                              .pace = static_cast<Pace>(in.GetByte())};
  const bool is_valid = frame.type == TaskRequest::kOpen && in.ok() &&
                        identity.stage < plan.stages.size() && identity.partition >= 0 &&
                        identity.parallelism <= plan.key_groups &&
                        identity.partition < WidthOf(plan, identity.stage, identity.parallelism);
  if (is_valid) return identity;
  return absl::InvalidArgumentError("The engine has asked for a task that the job does not have.");
}

// Reads and unpacks on its own thread, and leaves the rest to the task in the loop.
class Session {
 public:
  Session(const WorkerJob& job, FrameSocket& socket, const TaskIdentity& identity,
          const fs::path& directory)
      : job_(job),
        socket_(socket),
        blocks_(job.memory, job.disk, directory),
        state_(job.plan, identity.stage,
               KeyGroupsOf(job.plan, identity.partition,
                           WidthOf(job.plan, identity.stage, identity.parallelism)),
               blocks_),
        uplink_(socket, job.plan, identity.parallelism, identity.partition, blocks_,
                [this] { Post(&StageTask::Review); }) {
    job_.loop.Post([this, identity] { task_.emplace(job_, identity, blocks_, state_, uplink_); });
  }

  ~Session() {
    uplink_.Stop();
    absl::Notification gone;
    job_.loop.Post([&] {
      task_->Close([&] {
        job_.loop.Post([&] {
          task_.reset();
          gone.Notify();
        });
      });
    });
    gone.WaitForNotification();
  }

  // After a failure it reads on, so that the engine gets to hear of that and not of a broken pipe.
  void ReadAll() {
    absl::Status status;
    while (const std::optional<RequestFrame> frame = socket_.Read()) {
      if (!status.ok()) continue;
      status = Dispatch(*frame);
      if (!status.ok()) Post(&StageTask::Fail, status);
    }
  }

 private:
  template <typename Method, typename... Arguments>
  void Post(Method method, Arguments... arguments) {
    job_.loop.Post([this, method, ... arguments = std::move(arguments)]() mutable {
      std::invoke(method, *task_, std::move(arguments)...);
    });
  }

  absl::Status Dispatch(const RequestFrame& frame) {
    const bool is_preparation =
        frame.type == TaskRequest::kRestore || frame.type == TaskRequest::kStart;
    if (is_preparation == has_started_) return OutOfOrder();
    switch (frame.type) {
      case TaskRequest::kRestore:
        return state_.RestorePiece(frame.body);
      case TaskRequest::kStart:
        return Start();
      case TaskRequest::kParcel:
        return Receive(frame.body);
      case TaskRequest::kEndInput:
        Post(&StageTask::EndInput);
        break;
      case TaskRequest::kStep:
        Post(&StageTask::Step, frame.first);
        break;
      case TaskRequest::kSnapshot:
        Post(&StageTask::Snapshot, frame.first);
        break;
      case TaskRequest::kCheckpointComplete:
        Post(&StageTask::OnCheckpointComplete, frame.first);
        break;
      default:
        return OutOfOrder();
    }
    return absl::OkStatus();
  }

  static absl::Status OutOfOrder() {
    return absl::InternalError("The engine's adapter and joist-worker are of different versions.");
  }

  absl::Status Start() {
    has_started_ = true;
    JOIST_ASSIGN_OR_RETURN(TaskState::Restored restored, state_.FinishRestoring());
    Post(&StageTask::Start, std::move(restored));
    return absl::OkStatus();
  }

  absl::Status Receive(std::string_view bytes) {
    JOIST_ASSIGN_OR_RETURN(Parcel parcel, PackedRecord::Unpack<Parcel>(bytes, blocks_));
    Post(&StageTask::Receive, std::move(parcel), bytes.size());
    return absl::OkStatus();
  }

  const WorkerJob& job_;
  FrameSocket& socket_;
  SpillingStore blocks_;
  TaskState state_;
  Uplink uplink_;
  std::optional<StageTask> task_;  // Only the loop uses it.
  bool has_started_ = false;
};

absl::Status RunSession(const WorkerJob& job, FrameSocket& socket, const fs::path& directory) {
  const std::optional<RequestFrame> frame = socket.Read();
  if (!frame) return absl::OkStatus();
  JOIST_ASSIGN_OR_RETURN(const TaskIdentity identity, ReadIdentity(job.plan, *frame));
  if (std::error_code error; !fs::create_directory(directory, error)) {
    return absl::UnavailableError(
        Format("Cannot create {}: {}.", directory.string(), error.message()));
  }
  Session(job, socket, identity, directory).ReadAll();
  return absl::OkStatus();
}

}  // namespace

void ServeTask(const WorkerJob& job, FrameSocket& socket, uint64_t serial) {
  const fs::path directory = job.scratch_directory / Format("task-{}", serial);
  if (const absl::Status status = RunSession(job, socket, directory); !status.ok()) {
    WriteFailure(socket, status);
    while (socket.Read()) continue;
  }
  std::error_code ignored;  // Whatever remains goes with the worker's directory.
  fs::remove_all(directory, ignored);
}

}  // namespace joist::internal
