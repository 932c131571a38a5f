#include "boot/janitor.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

// Requires that `signals` are blocked. Other threads' locks may be held for ever in this copy of
// the process, so it uses nothing but the C library's allocator, which is safe after a fork.
[[noreturn]] void BecomeJanitor(pid_t parent, const sigset_t& signals,
                                const std::filesystem::path& directory) {
  closefrom(0);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  while (getppid() == parent) sigwaitinfo(&signals, nullptr);
  std::error_code ignored;  // Nobody is left to tell.
  std::filesystem::remove_all(directory, ignored);
  _exit(EXIT_SUCCESS);
}

}  // namespace

absl::Status RemoveAfterThisProcess(const std::filesystem::path& directory) {
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &former);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) BecomeJanitor(parent, all, directory);
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
  if (child > 0) return absl::OkStatus();
  return absl::UnavailableError(Format("Cannot start the process that removes {}: {}.",
                                       directory.string(), std::generic_category().message(error)));
}

}  // namespace joist::internal
