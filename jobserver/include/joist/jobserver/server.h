// The job server, for `joist serve` and for a program that embeds it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "joist/jobserver/access.h"
#include "joist/jobserver/limits.h"

namespace joist::internal {

class JobTable;

enum class LogFormat : uint8_t { kNone, kText, kJson };

struct ServerOptions {
  int port = 0;                // 0 picks a free one.
  std::optional<int> workers;  // By default, one for each core that the process may use.
  uint64_t memory_bytes = uint64_t{512} << 20;
  std::filesystem::path temp_directory;     // For staged and spilled files. By default, $TMPDIR.
  LogFormat log_format = LogFormat::kNone;  // Of standard error.

  // If set, jobs are durable, and all their files are here.
  std::filesystem::path state_directory;

  // Whether it serves only the program that it is part of. A stored job then waits until that
  // program submits it again.
  bool is_embedded = false;

  // Pipeline options for the jobs that do not set them, such as {"engine", "direct"}.
  std::map<std::string, std::string> default_options;

  // Also turns on gRPC's health and reflection services, for every later server of this process.
  bool health_and_reflection = false;

  ServerAccess access;
  ServerLimits limits;
};

// One that nobody can guess.
std::string NewToken();

// Serves the Job and Artifact APIs. Destroying it suspends the running jobs, or
// cancels them if they are not durable, waits for their workers to end, and removes every
// temporary file.
class JobServer {
 public:
  static absl::StatusOr<std::unique_ptr<JobServer>> Start(const ServerOptions& options);

  virtual ~JobServer() = default;

  virtual std::string endpoint() const = 0;  // HOST:PORT

  // For whatever shows the jobs in another way. It lives as long as the server.
  virtual JobTable& jobs() = 0;
};

}  // namespace joist::internal
