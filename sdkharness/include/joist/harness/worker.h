// The ways to start the C++ harness.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace joist::internal {

// Endpoints that the runner's provision service names override those given here.
struct WorkerConfig {
  std::string id;
  std::string provision_endpoint;
  std::string control_endpoint;
  std::string logging_endpoint;
};

// Returns nothing unless these are the arguments with which a runner starts a harness process.
std::optional<WorkerConfig> ParseWorkerArguments(const std::vector<std::string>& arguments);

// The address to listen on, if these arguments ask for a worker pool.
std::optional<std::string> ParseWorkerPoolArguments(const std::vector<std::string>& arguments);

// Runs bundles until the runner ends the control stream, and returns the process's exit code.
int RunWorkerProcess(const WorkerConfig& config);

// Runs workers on threads of this process, when a runner asks for them. Destroying it stops them,
// and waits for the user's code to return.
class LoopbackPool {
 public:
  // The parameter of the environment in which a runner gets the token, and hands it back.
  static constexpr const char* kTokenParameter = "joist_token";

  // Port 0 picks a free one. With a token, it serves only the runners that have that.
  static absl::StatusOr<std::unique_ptr<LoopbackPool>> Start(const std::string& address,
                                                             const std::string& token = "");

  virtual ~LoopbackPool() = default;

  virtual std::string endpoint() const = 0;
};

}  // namespace joist::internal
