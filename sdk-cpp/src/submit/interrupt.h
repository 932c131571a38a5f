#pragma once

#include <functional>
#include <memory>

namespace joist::internal {

// While it lives, the first SIGINT, SIGTERM or SIGHUP calls `on_interrupt` on another thread, and a
// second ends the process as usual. Each SIGUSR1 calls `on_drain` there. A signal that the program
// already handles or ignores is left alone.
class InterruptWatch {
 public:
  explicit InterruptWatch(std::function<void()> on_interrupt,
                          std::function<void()> on_drain = nullptr);
  ~InterruptWatch();

 private:
  struct Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace joist::internal
