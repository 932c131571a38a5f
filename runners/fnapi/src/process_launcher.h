// A harness that is a child of the server.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "joist/fnapi/child_process.h"
#include "launcher.h"

namespace joist::internal {

// The flags that a PROCESS command and a container's entry point both take.
std::vector<std::string> BootFlags(const LaunchRequest& request);

class ProcessLauncher : public Launcher {
 public:
  absl::Status Launch() final;
  void Interrupt() final {}  // All that Launch() waits for ends when the connection breaks.
  std::string ExplainLoss(const std::string& symptom) const override;
  void Stop(bool is_dismissed) override;

 protected:
  static constexpr absl::Duration kTeardownTime = absl::Seconds(5);

  explicit ProcessLauncher(LaunchRequest request) : request_(std::move(request)) {}

  const LaunchRequest& request() const { return request_; }
  bool has_started() const { return process_ != nullptr; }

 private:
  // Called once, when the request's directory exists.
  virtual absl::StatusOr<Command> PrepareCommand() = 0;

  const LaunchRequest request_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace joist::internal
