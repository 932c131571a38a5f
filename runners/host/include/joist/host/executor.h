// The only source of threads.
#pragma once

#include <memory>

#include <absl/functional/any_invocable.h>

namespace joist::internal {

using Task = absl::AnyInvocable<void()>;

// Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Runs `task` soon, never inside this call. It may block without holding up other tasks.
  virtual void Run(Task task) = 0;
};

// Adds a thread whenever all are busy, so its callers bound its size. Destroying it waits for its
// tasks.
std::unique_ptr<Executor> MakeThreadPool();

}  // namespace joist::internal
