#include <malloc.h>

#include <csignal>
#include <iostream>

#include "commands.h"
#include "joist/jobserver/server.h"
#include "joist/model/status.h"
#include "settings.h"

namespace joist::internal {
namespace {

// Keeps resident memory near what is in use. By default glibc gives each thread an arena, whose
// free space serves no other. The thresholds let buffers as large as an SDK's messages be reused
// without faulting their pages in again, and return anything larger at once.
void TuneAllocator() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

// Threads inherit the mask, so that only sigwait() sees these signals.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Not under nohup.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

absl::Status RunServe(const ServeFlags& flags) {
  TuneAllocator();
  const sigset_t stop_signals = BlockStopSignals();
  // A closed log, or a file that outgrows its limit, must not end every job.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  ServerOptions options{.port = flags.port,
                        .workers = flags.workers,
                        .temp_directory = flags.temp_directory,
                        .log_to_stderr = true,
                        .state_directory = flags.state_directory,
                        .default_options = flags.default_options,
                        .health_and_reflection = true};
  JOIST_ASSIGN_OR_RETURN(options.memory_bytes, ParseMemory(flags.memory));
  JOIST_ASSIGN_OR_RETURN(const std::unique_ptr<JobServer> server, JobServer::Start(options));
  std::cout << "Joist job server listening on " << server->endpoint() << '\n' << std::flush;

  int received = 0;
  sigwait(&stop_signals, &received);
  return absl::OkStatus();
}

}  // namespace joist::internal
