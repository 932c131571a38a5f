// The subcommands of `joist`. An error's message is the one line that the user sees.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "joist/jobserver/access.h"
#include "joist/jobserver/limits.h"

namespace joist::internal {

enum class ExitStatus : uint8_t {
  kSuccess,
  kFailure,
  kInvalid,  // The command line, or the pipeline.
  kNotFound,
  kNoServer,  // It cannot be reached, or does not admit this client.
  kJobFailed,
  kJobCancelled,
};

// Prints the failure on standard error.
ExitStatus ReportFailure(const absl::Status& failure, bool as_json);

struct ServeFlags {
  int port = 8099;
  std::optional<int> workers;
  std::string memory = "512MiB";
  std::string temp_directory;
  std::string state_directory;
  std::map<std::string, std::string> default_options;
  bool json = false;

  ServerAccess access;  // But for what these files hold:
  std::string tls_certificate_file;
  std::string tls_key_file;
  std::string tls_client_authority_file;
  std::string token_file;

  ServerLimits limits;

  bool has_web_page = true;
  std::string http_host = "127.0.0.1";
  std::optional<int> http_port;
};

// Serves until SIGINT or SIGTERM. Must be called before any thread has started.
absl::Status RunServe(const ServeFlags& flags);

// What the subcommands that call a server share.
struct ClientFlags {
  std::string job_endpoint = "127.0.0.1:8099";
  std::string job;  // An id or a name.
  bool json = false;
  bool wait = false;  // For the job's end, which then gives the exit status.
};

absl::Status RunJobs(const ClientFlags& flags);
absl::Status RunStatus(const ClientFlags& flags);
absl::Status RunLogs(const ClientFlags& flags);
absl::Status RunMetrics(const ClientFlags& flags, bool wants_attempted);
absl::Status RunCancel(const ClientFlags& flags);
absl::Status RunDrain(const ClientFlags& flags);

struct SubmitFlags {
  std::filesystem::path file;
  std::string job_name;
  std::vector<std::string> options;  // Each is NAME=VALUE.
};

absl::Status RunSubmit(const ClientFlags& flags, const SubmitFlags& submit);

struct ExplainFlags {
  std::string format = "text";
  std::string optimizer;  // Empty for the job's own level or, for a file, the default.
};

// `flags.job` may also be a file.
absl::Status RunExplain(const ClientFlags& flags, const ExplainFlags& explain);

// Replaces this process with the conformance kit, so it returns only if that fails.
absl::Status RunConform(std::vector<std::string> arguments);

}  // namespace joist::internal
