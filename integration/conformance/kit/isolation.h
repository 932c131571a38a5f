// Keeps whatever goes wrong in one case from hanging or ending the kit.
#pragma once

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>

#include "kit/verdict.h"

namespace joist::internal::conformance {

// Forks, so the process that owns it must never start a thread or use gRPC. While it lives, SIGINT,
// SIGTERM and, unless ignored, SIGHUP make Run() throw. Failures of the system are thrown too.
class Isolation {
 public:
  // It gets an empty directory.
  using Task = std::function<Verdict(const std::filesystem::path&)>;

  // Keeps a directory of its own under `shared`, which all may use who may use that. If `shared` is
  // empty, it keeps a private temporary one. Unless `verbose`, tasks' messages are dropped.
  Isolation(const std::filesystem::path& shared, std::chrono::seconds timeout, bool verbose);
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation();

  // Runs the task in a child process. One that is out of time gets SIGTERM, on which a pipeline
  // cancels its job, and soon after SIGKILL.
  Verdict Run(const Task& task);

 private:
  [[noreturn]] void BecomeChild(const Task& task, const std::filesystem::path& directory) const;

  // Returns the child's wait status, or nothing after the time limit or an interrupt.
  std::optional<int> Await(pid_t child, std::chrono::seconds limit);
  void Stop(pid_t child);

  const std::chrono::seconds timeout_;
  const bool verbose_;
  const std::filesystem::path directory_;
  sigset_t signals_{};  // Blocked, and taken by Await().
  sigset_t former_mask_{};
  int tasks_ = 0;
  bool is_interrupted_ = false;
};

}  // namespace joist::internal::conformance
