// The protocol between an engine's task and the worker: one Unix socket connection for each task.
//
// A frame is a type of one byte, two numbers of eight, a size of four, and a body of that size. All
// are big-endian. Closing the connection cancels the task.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace joist::internal {

// The comments give the two numbers and the body. StageTask.java says what each means.
enum class TaskRequest : uint8_t {
  kOpen,                // Stage, partition. The parallelism in four bytes, and the Pace in one.
  kRestore,             // A piece of a snapshot.
  kStart,               // Ends what is restored.
  kParcel,              // A parcel.
  kEndInput,            //
  kStep,                // Round.
  kSnapshot,            // Its id.
  kCheckpointComplete,  // The id of a snapshot.
};

// Event.java says what each means.
enum class TaskReply : uint8_t {
  kParcel,       // Stage, partition or kEveryone. A parcel.
  kCredit,       // Bytes of parcels that have been taken in.
  kPiece,        // Key group or kEveryone, whether it appends. A piece of a snapshot.
  kSnapshotEnd,  //
  kReport,       // A report.
  kIdle,         // Round, milliseconds to wait or -1 if the task is done.
  kFailure,      // Whether it is permanent. A message.
};

inline constexpr int kEveryone = -1;

struct RequestFrame {
  TaskRequest type = TaskRequest::kOpen;
  int64_t first = 0;
  int64_t second = 0;
  std::string_view body;  // Valid until the next frame is read.
};

struct ReplyHeader {
  TaskReply type = TaskReply::kParcel;
  int64_t first = 0;
  int64_t second = 0;
};

// One thread may read while another writes.
class FrameSocket {
 public:
  virtual ~FrameSocket() = default;

  // Returns nothing once the connection is closed.
  virtual std::optional<RequestFrame> Read() = 0;

  // Fails only for a body that is too large. What is written to a closed connection is dropped.
  virtual absl::Status Write(const ReplyHeader& header, std::span<const std::string_view> body) = 0;

  // Makes running and later calls return at once. Thread-safe.
  virtual void Shutdown() = 0;
};

// Must outlive its sockets.
class FrameListener {
 public:
  static absl::StatusOr<std::unique_ptr<FrameListener>> Open(const std::filesystem::path& path);

  virtual ~FrameListener() = default;

  // Accepts connections until this process's standard input is closed.
  virtual absl::Status Serve(
      const std::function<void(std::unique_ptr<FrameSocket>)>& on_connection) = 0;
};

}  // namespace joist::internal
