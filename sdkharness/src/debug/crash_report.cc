#include "debug/crash_report.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "bundle/step.h"
#include "debug/stack_trace.h"
#include "joist/model/signals.h"

namespace joist::internal {
namespace {

constexpr size_t kStackBytes = size_t{64} << 10;
constexpr unsigned kReportSeconds = 5;

std::atomic<pid_t> reporting_thread = 0;
std::atomic<int> first_signal = 0;

void WriteToStderr(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

// Ends the process as the first signal would have.
void Die(int /*signal*/ = 0) {
  std::signal(first_signal, SIG_DFL);
  std::raise(first_signal);
}

// The element is last: printing it needs the heap, which the crash may have broken or left locked.
void Report(Step& step) {
  WriteToStderr("crashed in ");
  WriteToStderr(step.spec().label);
  if (step.scope().channel != nullptr) WriteToStderr(step.scope().channel->KeepAsFailed());
  StackTrace::OfSignal(step.entry_frame()).Write(WriteToStderr);
  WriteToStderr("\n");
  const std::string work = step.WorkLines();
  if (!work.empty()) WriteToStderr(work.substr(1) + "\n");
}

// Whatever goes wrong in the report, be it a second crash or a hang, the process still ends.
void OnCrash(int signal) {
  pid_t reporter = 0;
  if (reporting_thread.compare_exchange_strong(reporter, gettid())) {
    first_signal = signal;
    std::signal(SIGALRM, Die);
    alarm(kReportSeconds);
    if (Step* const step = Step::Current()) Report(*step);
  } else if (reporter != gettid()) {
    sleep(kReportSeconds);
  }
  Die();
}

}  // namespace

void InstallCrashHandler() {
  struct sigaction action{};
  action.sa_handler = OnCrash;
  action.sa_flags = SA_NODEFER | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL}) {
    if (HasDefaultAction(signal)) sigaction(signal, &action, nullptr);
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
