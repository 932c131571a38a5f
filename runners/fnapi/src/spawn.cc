#include "joist/fnapi/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// A file that was just written cannot run while another thread's child, between its fork and its
// exec, still holds the descriptor. That passes in moments, and nothing signals it.
constexpr int kMaxBusyRetries = 200;
constexpr std::chrono::milliseconds kBusyPause{10};

// Where the child keeps the pipe on which it reports a failure to start.
constexpr int kReportDescriptor = 3;

absl::Status OutOfResources(int error) {
  return absl::UnavailableError(
      Format("Cannot start a worker process: {}.", std::generic_category().message(error)));
}

absl::Status CannotRun(const Command& command, int error) {
  return absl::FailedPreconditionError(Format("Cannot run the worker command '{}': {}.",
                                              command.arguments.front(),
                                              std::generic_category().message(error)));
}

absl::StatusOr<Pipe> OpenPipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return OutOfResources(errno);
  return Pipe{FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

std::vector<std::string> EnvironmentOf(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!command.variables.contains(name)) entries.emplace_back(text);
  }
  for (const auto& [name, value] : command.variables)
    entries.push_back(Format("{}={}", name, value));
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// All that the child needs, prepared beforehand: it may not allocate or take a lock.
struct ChildSetup {
  pid_t parent = 0;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  int output = -1;
  int errors = -1;
  int report = -1;
};

void ArrangeDescriptors(const ChildSetup& setup) {
  // Copies first, in case one of the sources has the number of a target.
  std::array<int, 4> sources = {open("/dev/null", O_RDONLY), setup.output, setup.errors,
                                setup.report};
  for (int& source : sources) source = fcntl(source, F_DUPFD, kReportDescriptor + 1);
  for (int target = 0; target <= kReportDescriptor; ++target) dup2(sources[target], target);
  fcntl(kReportDescriptor, F_SETFD, FD_CLOEXEC);
  closefrom(kReportDescriptor + 1);
}

[[noreturn]] void BecomeProgram(const ChildSetup& setup) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != setup.parent) _exit(EXIT_FAILURE);

  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  ArrangeDescriptors(setup);
  execvpe(setup.arguments[0], setup.arguments, setup.environment);
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(kReportDescriptor, &error, sizeof error);
  _exit(EXIT_FAILURE);
}

// The parent-death signal reaches only the leader, and a launch script has children. Closing one
// end of a pipe signals the owner of the other, so with both armed the order does not matter.
void ArmLifeline(const Pipe& lifeline, pid_t group) {
  for (const int end : {lifeline.reader.number(), lifeline.writer.number()}) {
    fcntl(end, F_SETOWN, -group);
    fcntl(end, F_SETSIG, SIGKILL);
    fcntl(end, F_SETFL, O_ASYNC);
  }
}

struct Trial {
  Spawned child;
  int exec_error = 0;  // If set, the child is already reaped.
};

absl::StatusOr<Trial> TryToSpawn(char* const* arguments, char* const* environment) {
  JOIST_ASSIGN_OR_RETURN(Pipe output, OpenPipe());
  JOIST_ASSIGN_OR_RETURN(Pipe errors, OpenPipe());
  JOIST_ASSIGN_OR_RETURN(Pipe report, OpenPipe());
  JOIST_ASSIGN_OR_RETURN(Pipe lifeline, OpenPipe());
  const ChildSetup setup{.parent = getpid(),
                         .arguments = arguments,
                         .environment = environment,
                         .output = output.writer.number(),
                         .errors = errors.writer.number(),
                         .report = report.writer.number()};
  const pid_t pid = fork();
  if (pid < 0) return OutOfResources(errno);
  if (pid == 0) BecomeProgram(setup);

  report.writer = FileDescriptor();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(report.reader.number(), &error, sizeof error)) > 0) {
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    return Trial{.exec_error = error};
  }
  ArmLifeline(lifeline, pid);
  fcntl(output.reader.number(), F_SETFL, O_NONBLOCK);
  fcntl(errors.reader.number(), F_SETFL, O_NONBLOCK);
  return Trial{.child = {.pid = pid,
                         .output = std::move(output.reader),
                         .errors = std::move(errors.reader),
                         .lifeline = std::move(lifeline)}};
}

}  // namespace

std::string Variable(const std::string& name, const std::string& otherwise) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? value : otherwise;
}

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

absl::StatusOr<Spawned> Spawn(const Command& command) {
  std::vector<std::string> argument_strings = command.arguments;
  std::vector<std::string> environment_strings = EnvironmentOf(command);
  const std::vector<char*> arguments = NullTerminated(argument_strings);
  const std::vector<char*> environment = NullTerminated(environment_strings);

  for (int retries = 0;; ++retries) {
    JOIST_ASSIGN_OR_RETURN(Trial trial, TryToSpawn(arguments.data(), environment.data()));
    if (trial.exec_error == 0) return std::move(trial.child);
    if (trial.exec_error != ETXTBSY || retries == kMaxBusyRetries) {
      return CannotRun(command, trial.exec_error);
    }
    std::this_thread::sleep_for(kBusyPause);
  }
}

absl::Status Execute(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentOf(command);
  execvpe(arguments.front().c_str(), NullTerminated(arguments).data(),
          NullTerminated(environment).data());
  return CannotRun(command, errno);
}

}  // namespace joist::internal
