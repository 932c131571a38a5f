#include <malloc.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "initialized.h"
#include "joist/harness/replay.h"
#include "joist/harness/worker.h"
#include "joist/model/signals.h"
#include "joist/pipeline.h"
#include "serving.h"

namespace joist {
namespace internal {
namespace {

std::atomic<bool> is_initialized = false;

// Lets the buffers of one bundle serve the next, without faulting their pages in again. Each
// thread's arena may keep this much. Fewer arenas would make keyed stages wait for each other.
void KeepFreedBuffers() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

}  // namespace

absl::Status CheckInitialized() {
  if (is_initialized) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "call joist::Init(argc, argv) first in main: workers are this program, started again");
}

}  // namespace internal

void Init(int argc, const char* const* argv) {
  internal::KeepFreedBuffers();
  // A file that outgrows its limit should fail a write, not end the process without a word.
  if (internal::HasDefaultAction(SIGXFSZ)) std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<std::string> arguments(argv, argv + argc);
  if (const auto worker = internal::ParseWorkerArguments(arguments)) {
    std::exit(internal::RunWorkerProcess(*worker));
  }
  if (const auto address = internal::ParseWorkerPoolArguments(arguments)) {
    std::exit(internal::ExitCodeFor(internal::ServeWorkerPool(*address)));
  }
  if (const auto file = internal::ParseReplayArguments(arguments)) {
    std::exit(internal::ReplayBundle(*file));
  }
  internal::is_initialized = true;
}

}  // namespace joist
