// The subcommands of `joist`. An error's message is the one line that the user sees.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace joist::internal {

struct ServeFlags {
  int port = 8099;
  std::optional<int> workers;
  std::string memory = "512MiB";
  std::string temp_directory;
  std::string state_directory;
  std::map<std::string, std::string> default_options;
};

// Serves until SIGINT or SIGTERM. Must be called before any thread has started.
absl::Status RunServe(const ServeFlags& flags);

inline constexpr const char* kDefaultJobEndpoint = "127.0.0.1:8099";

struct DrainFlags {
  std::string job_id;
  std::string job_endpoint = kDefaultJobEndpoint;
};

// Prints the job's state once the server has taken the request.
absl::Status RunDrain(const DrainFlags& flags);

struct ExplainFlags {
  std::string subject;  // A file or a job id.
  std::string job_endpoint = kDefaultJobEndpoint;
  std::string format = "text";
  std::string optimizer;  // Empty for the job's own level or, for a file, the default.
};

absl::Status RunExplain(const ExplainFlags& flags);

// Replaces this process with the conformance kit, so it returns only if that fails.
absl::Status RunConform(std::vector<std::string> arguments);

}  // namespace joist::internal
