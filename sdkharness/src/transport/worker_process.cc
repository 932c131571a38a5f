// The harness as a process of its own.

#include <cstdio>
#include <cstdlib>
#include <map>

#include <absl/synchronization/mutex.h>

#include "debug/crash_report.h"
#include "joist/harness/worker.h"
#include "joist/model/rpc.h"
#include "transport/control.h"

namespace joist::internal {
namespace {

// Where runners look for the pool of a container that runs beside them.
constexpr const char* kUsualPoolAddress = "localhost:50000";

// "--name=value", and "--name" with an empty value.
std::map<std::string, std::string> FlagsOf(const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> flags;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    flags[argument.substr(0, equals)] =
        equals == std::string::npos ? "" : argument.substr(equals + 1);
  }
  return flags;
}

}  // namespace

std::optional<std::string> ParseWorkerPoolArguments(const std::vector<std::string>& arguments) {
  const std::map<std::string, std::string> flags = FlagsOf(arguments);
  const auto pool = flags.find("--worker_pool");
  if (pool == flags.end()) return std::nullopt;
  return pool->second.empty() || pool->second == "true" ? kUsualPoolAddress : pool->second;
}

std::optional<WorkerConfig> ParseWorkerArguments(const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> flags = FlagsOf(arguments);
  if (!flags.contains("--id") || !flags.contains("--provision_endpoint")) return std::nullopt;
  return WorkerConfig{UnquotedWorkerId(flags["--id"]), flags["--provision_endpoint"],
                      flags["--control_endpoint"], flags["--logging_endpoint"]};
}

int RunWorkerProcess(const WorkerConfig& config) {
  InstallCrashHandler();
  // Debian's Abseil tracks the order of all locks, gRPC's too, and aborts on what it suspects.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const absl::StatusOr<std::unique_ptr<ControlClient>> client = ControlClient::Connect(config);
  if (!client.ok()) {
    std::fprintf(stderr, "%s\n", std::string(client.status().message()).c_str());
    return EXIT_FAILURE;
  }
  // The runner no longer wants a bundle that is still running, and its code may never return.
  if (!(*client)->Serve()) std::_Exit(EXIT_FAILURE);
  return EXIT_SUCCESS;
}

}  // namespace joist::internal
