#include "kit/isolation.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <system_error>

#include <absl/time/time.h>

#include "joist/model/format.h"
#include "joist/model/signals.h"

namespace joist::internal::conformance {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kTimeToCancel{2};
constexpr const char* kVerdictFile = "verdict";

[[noreturn]] void ThrowSystemError(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

void WriteVerdict(const Verdict& verdict, const fs::path& path) {
  std::ofstream(path) << static_cast<int>(verdict.outcome) << ' ' << verdict.detail;
}

Verdict ReadVerdict(const fs::path& path, int wait_status) {
  std::ifstream file(path);
  int outcome = 0;
  if (wait_status == 0 && file >> outcome && file.ignore()) {
    return {static_cast<Outcome>(outcome), {std::istreambuf_iterator<char>(file), {}}};
  }
  const std::string ending = WIFSIGNALED(wait_status)
                                 ? strsignal(WTERMSIG(wait_status))
                                 : Format("exit status {}", WEXITSTATUS(wait_status));
  return {Outcome::kAborted,
          Format("the case's process ended without a verdict ({}): try it with --verbose", ending)};
}

// A new directory gets the mode of its parent this way, whatever the umask.
void InheritMode(const fs::path& directory) {
  fs::permissions(directory, fs::status(directory.parent_path()).permissions());
}

fs::path MakeOwnDirectory(const fs::path& shared) {
  const fs::path parent = shared.empty() ? fs::temp_directory_path() : shared;
  std::string directory = fs::absolute(parent) / "joist-conform-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    ThrowSystemError(Format("cannot make a directory in {}", parent.string()));
  }
  if (!shared.empty()) InheritMode(directory);
  return directory;
}

}  // namespace

Isolation::Isolation(const fs::path& shared, std::chrono::seconds timeout, bool verbose)
    : timeout_(timeout), verbose_(verbose), directory_(MakeOwnDirectory(shared)) {
  std::signal(SIGCHLD, SIG_DFL);  // If it was ignored, children could not be waited for.
  sigemptyset(&signals_);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&signals_, signal);
  if (HasDefaultAction(SIGHUP)) sigaddset(&signals_, SIGHUP);
  sigprocmask(SIG_BLOCK, &signals_, &former_mask_);
}

Isolation::~Isolation() {
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
  sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

Verdict Isolation::Run(const Task& task) {
  // A job that could not be cancelled may write on, so no directory is used twice.
  const fs::path directory = directory_ / std::to_string(tasks_++);
  fs::create_directory(directory);
  InheritMode(directory);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) ThrowSystemError("cannot start a process");
  if (child == 0) BecomeChild(task, directory);

  const std::optional<int> status = Await(child, timeout_);
  if (!status) Stop(child);
  if (is_interrupted_) throw std::runtime_error("interrupted");
  if (!status) return {Outcome::kTimedOut, Format("no end after {} s", timeout_.count())};
  return ReadVerdict(directory / kVerdictFile, *status);
}

void Isolation::BecomeChild(const Task& task, const fs::path& directory) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
  if (!verbose_ && std::freopen("/dev/null", "w", stderr) == nullptr) _exit(EXIT_FAILURE);
  try {
    WriteVerdict(task(directory), directory / kVerdictFile);
  } catch (const std::exception& error) {
    WriteVerdict({Outcome::kAborted, error.what()}, directory / kVerdictFile);
  }
  _exit(EXIT_SUCCESS);
}

std::optional<int> Isolation::Await(pid_t child, std::chrono::seconds limit) {
  const Clock::time_point deadline = Clock::now() + limit;
  while (Clock::now() < deadline) {
    const timespec left = absl::ToTimespec(absl::FromChrono(deadline - Clock::now()));
    const int signal = sigtimedwait(&signals_, nullptr, &left);
    if (signal > 0 && signal != SIGCHLD) {
      is_interrupted_ = true;
      break;
    }
    if (int status = 0; waitpid(child, &status, WNOHANG) == child) return status;
  }
  return std::nullopt;
}

void Isolation::Stop(pid_t child) {
  kill(child, SIGTERM);
  if (Await(child, kTimeToCancel)) return;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace joist::internal::conformance
