// Makes a process that crashes in a transform say so, with the stack and the element. A runner
// quotes its worker's last words.
#pragma once

#include <vector>

namespace joist::internal {

// Leaves alone the signals that the program handles itself.
void InstallCrashHandler();

// While it lives, the handler can run on this thread even if the thread's own stack has overflowed.
class CrashHandlerStack {
 public:
  CrashHandlerStack();
  CrashHandlerStack(const CrashHandlerStack&) = delete;
  CrashHandlerStack& operator=(const CrashHandlerStack&) = delete;
  ~CrashHandlerStack();

 private:
  std::vector<char> memory_;
};

}  // namespace joist::internal
