#include "transport/crash_report.h"

#include <unistd.h>

#include <csignal>
#include <string_view>

#include "bundle/step.h"

namespace joist::internal {
namespace {

constexpr size_t kStackBytes = size_t{64} << 10;

void WriteToStderr(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

// The handler is already reset, so the signal raised here ends the process in the usual way.
void NameCrashedStep(int signal) {
  if (const Step* step = Step::Current()) {
    WriteToStderr("crashed in ");
    WriteToStderr(step->spec().label);
    WriteToStderr("\n");
  }
  std::raise(signal);
}

}  // namespace

void InstallCrashHandler() {
  struct sigaction action{};
  action.sa_handler = NameCrashedStep;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL}) {
    sigaction(signal, &action, nullptr);
  }
}

CrashHandlerStack::CrashHandlerStack() : memory_(kStackBytes) {
  const stack_t stack{.ss_sp = memory_.data(), .ss_size = memory_.size()};
  sigaltstack(&stack, nullptr);
}

CrashHandlerStack::~CrashHandlerStack() {
  const stack_t none{.ss_flags = SS_DISABLE};
  sigaltstack(&none, nullptr);
}

}  // namespace joist::internal
