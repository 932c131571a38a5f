// How the harness of one worker is started and stopped, for each kind of environment.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <absl/status/status.h>

#include "beam/runner_api.pb.h"
#include "connection.h"

namespace joist::internal {

class Launcher {
 public:
  virtual ~Launcher() = default;

  // Returns before the harness has connected. Called once.
  virtual absl::Status Launch() = 0;

  // Makes Launch() return soon. May be called from any thread at any time.
  virtual void Interrupt() = 0;

  // Sentences on what became of a harness whose connection broke because of `symptom`.
  virtual std::string ExplainLoss(const std::string& symptom) const = 0;

  // Takes a bounded time. A harness that was dismissed first gets a chance to tear down.
  virtual void Stop(bool is_dismissed) = 0;
};

struct LaunchRequest {
  const pipeline_pb::Environment& environment;  // From ChooseEnvironment().
  std::string worker_id;
  std::string endpoint;
  std::filesystem::path directory;  // For the harness's files. It does not exist yet.
  absl::Duration timeout;
  Connection& connection;  // Outlives the launcher.
};

std::unique_ptr<Launcher> MakeProcessLauncher(const LaunchRequest& request);
std::unique_ptr<Launcher> MakeHostLauncher(const LaunchRequest& request);
std::unique_ptr<Launcher> MakeDockerLauncher(const LaunchRequest& request);
std::unique_ptr<Launcher> MakePoolLauncher(const LaunchRequest& request);

}  // namespace joist::internal
