// A running program, its output, and how it ended.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "joist/fnapi/spawn.h"

namespace joist::internal {

// When the program ends, the rest of its process group is killed. Thread-safe.
class ChildProcess {
 public:
  // Called from one thread, and not after the destructor has returned.
  struct Listener {
    std::function<void(const std::string& line, bool is_stderr)> on_line;  // Valid UTF-8.
    std::function<void()> on_end;
  };

  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(const Command& command,
                                                             Listener listener);

  // Kills the group, and waits for the program to be gone.
  ~ChildProcess();

  // How it ended, such as "exited with status 1", if it does so within `timeout`.
  std::optional<std::string> AwaitEnd(absl::Duration timeout) const;

  // Its last few lines on stdout.
  std::deque<std::string> LastOutput() const;

  // A sentence to follow another, with its last few lines on stderr or, failing those, on stdout.
  std::string QuoteLastLines() const;

 private:
  // One of the program's two output streams.
  struct Source {
    FileDescriptor pipe;
    bool is_stderr = false;
    std::string partial_line;
  };

  explicit ChildProcess(Listener listener) : listener_(std::move(listener)) {}

  // The watcher's whole life. It also spawns, since a child dies with the thread that made it.
  void Watch(const Command& command);
  void ForwardUntilExit(pid_t pid, Source& output, Source& errors);
  void Forward(Source& source);
  void EmitLine(Source& source);
  std::string KillGroupAndReap(pid_t pid);

  const Listener listener_;

  mutable absl::Mutex mutex_;
  std::optional<absl::Status> start_outcome_ ABSL_GUARDED_BY(mutex_);
  pid_t unreaped_pid_ ABSL_GUARDED_BY(mutex_) = 0;  // Once reaped, the number may be another's.
  std::optional<std::string> ending_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::string> last_output_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::string> last_errors_ ABSL_GUARDED_BY(mutex_);

  std::thread watcher_;
};

// Runs a program that should succeed within `timeout`, and returns its last few lines on stdout.
// `is_cancelled` is asked several times a second.
absl::StatusOr<std::deque<std::string>> RunToEnd(const Command& command, absl::Duration timeout,
                                                 const std::function<bool()>& is_cancelled = {});

}  // namespace joist::internal
