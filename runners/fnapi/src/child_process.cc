#include "joist/fnapi/child_process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/utf8.h"

namespace joist::internal {
namespace {

constexpr size_t kKeptLines = 32;  // Enough for the report of a crash.
// A longer line is cut into several. That must be rare, as a secret that is cut cannot be hidden.
constexpr size_t kMaxLineBytes = size_t{1} << 20;
constexpr size_t kMaxKeptLineBytes = 8'000;
constexpr size_t kPipeBytes = 65'536;  // So one read empties a pipe.
constexpr int kPollMillisWithoutPidfd = 20;
constexpr absl::Duration kCancelCheckInterval = absl::Milliseconds(100);

bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

std::string DescribeWaitStatus(int status) {
  if (WIFEXITED(status)) return Format("exited with status {}", WEXITSTATUS(status));
  const char* const name = sigdescr_np(WTERMSIG(status));
  return Format("was killed by signal {} ({})", WTERMSIG(status), name ? name : "unknown");
}

// The leader is named as well, in case it has left the group.
void KillGroup(pid_t leader) {
  kill(-leader, SIGKILL);
  kill(leader, SIGKILL);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(const Command& command,
                                                                  Listener listener) {
  std::unique_ptr<ChildProcess> child(new ChildProcess(std::move(listener)));
  ChildProcess& self = *child;
  self.watcher_ = std::thread([&self, command] { self.Watch(command); });

  const auto has_started = [&self] { return self.start_outcome_.has_value(); };
  const absl::MutexLock lock(&self.mutex_, absl::Condition(&has_started));
  absl::Status outcome = self.start_outcome_.value_or(absl::OkStatus());
  if (!outcome.ok()) return outcome;
  return child;
}

ChildProcess::~ChildProcess() {
  {
    const absl::MutexLock lock(&mutex_);
    if (unreaped_pid_ != 0) KillGroup(unreaped_pid_);
  }
  watcher_.join();
}

std::optional<std::string> ChildProcess::AwaitEnd(absl::Duration timeout) const {
  const absl::MutexLock lock(&mutex_);
  const auto has_ended = [this] { return ending_.has_value(); };
  mutex_.AwaitWithTimeout(absl::Condition(&has_ended), timeout);
  return ending_;
}

std::deque<std::string> ChildProcess::LastOutput() const {
  const absl::MutexLock lock(&mutex_);
  return last_output_;
}

std::string ChildProcess::QuoteLastLines() const {
  const absl::MutexLock lock(&mutex_);
  const std::deque<std::string>& lines = last_errors_.empty() ? last_output_ : last_errors_;
  return lines.empty() ? "" : " Its last output was:\n  " + absl::StrJoin(lines, "\n  ");
}

void ChildProcess::Watch(const Command& command) {
  absl::StatusOr<Spawned> child = Spawn(command);
  {
    const absl::MutexLock lock(&mutex_);
    start_outcome_ = child.status();
    if (!child.ok()) return;
    unreaped_pid_ = child->pid;
  }
  Source output{.pipe = std::move(child->output), .is_stderr = false};
  Source errors{.pipe = std::move(child->errors), .is_stderr = true};
  ForwardUntilExit(child->pid, output, errors);
  std::string ending = KillGroupAndReap(child->pid);
  for (Source* const source : {&output, &errors}) {
    Forward(*source);
    EmitLine(*source);
  }
  {
    const absl::MutexLock lock(&mutex_);
    ending_ = std::move(ending);
  }
  listener_.on_end();
}

void ChildProcess::ForwardUntilExit(pid_t pid, Source& output, Source& errors) {
  const FileDescriptor exit_event(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  while (!HasExited(pid)) {
    std::array<pollfd, 3> events = {pollfd{.fd = output.pipe.number(), .events = POLLIN},
                                    pollfd{.fd = errors.pipe.number(), .events = POLLIN},
                                    pollfd{.fd = exit_event.number(), .events = POLLIN}};
    poll(events.data(), events.size(), exit_event.number() < 0 ? kPollMillisWithoutPidfd : -1);
    if (events[0].revents != 0) Forward(output);
    if (events[1].revents != 0) Forward(errors);
  }
}

void ChildProcess::Forward(Source& source) {
  std::string bytes(kPipeBytes, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(read(source.pipe.number(), bytes.data(), bytes.size()));
  if (count == 0) source.pipe = FileDescriptor();
  for (ssize_t i = 0; i < count; ++i) {
    if (bytes[i] != '\n') source.partial_line += bytes[i];
    if (bytes[i] == '\n' || source.partial_line.size() == kMaxLineBytes) EmitLine(source);
  }
}

void ChildProcess::EmitLine(Source& source) {
  if (source.partial_line.empty()) return;
  std::string line = ToValidUtf8(std::exchange(source.partial_line, {}));
  listener_.on_line(line, source.is_stderr);
  if (line.size() > kMaxKeptLineBytes) line = Format("[a line of {} bytes]", line.size());

  const absl::MutexLock lock(&mutex_);
  std::deque<std::string>& lines = source.is_stderr ? last_errors_ : last_output_;
  lines.push_back(std::move(line));
  if (lines.size() > kKeptLines) lines.pop_front();
}

std::string ChildProcess::KillGroupAndReap(pid_t pid) {
  const absl::MutexLock lock(&mutex_);
  KillGroup(pid);
  unreaped_pid_ = 0;
  int status = 0;
  // This fails in a program that ignores SIGCHLD.
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid) return "ended";
  return DescribeWaitStatus(status);
}

absl::StatusOr<std::deque<std::string>> RunToEnd(const Command& command, absl::Duration timeout,
                                                 const std::function<bool()>& is_cancelled) {
  ChildProcess::Listener deaf{.on_line = [](const std::string&, bool) {}, .on_end = [] {}};
  JOIST_ASSIGN_OR_RETURN(const auto child, ChildProcess::Start(command, std::move(deaf)));
  const absl::Time deadline = absl::Now() + timeout;
  std::optional<std::string> ending;
  while (!ending && absl::Now() < deadline) {
    if (is_cancelled && is_cancelled()) return absl::CancelledError("The job was cancelled.");
    ending = child->AwaitEnd(kCancelCheckInterval);
  }
  if (ending == DescribeWaitStatus(EXIT_SUCCESS)) return child->LastOutput();
  return absl::FailedPreconditionError(
      Format("'{}' {}.{}", command.arguments.front(),
             ending.value_or("did not end within " + absl::FormatDuration(timeout)),
             child->QuoteLastLines()));
}

}  // namespace joist::internal
