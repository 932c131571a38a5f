// Makes a worker process that crashes say which transform it was in. The runner quotes its last
// words.
#pragma once

#include <vector>

namespace joist::internal {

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
