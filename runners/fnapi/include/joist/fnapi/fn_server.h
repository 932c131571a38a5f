// The endpoint that harnesses connect to: control, data, state, logging, provision and artifacts.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "joist/fnapi/worker.h"

namespace joist::internal {

struct WorkerLog {
  enum class Severity : uint8_t { kDebug, kInfo, kWarning, kError };

  Severity severity = Severity::kInfo;
  std::string message;
  std::string transform_id;
};

// What the harnesses of one job need to know.
struct JobEnvironments {
  std::string job_id;
  std::string pipeline_options;  // A serialized Struct, handed on untouched.

  // Serialized Environment protos, by id. Their dependencies are files on this machine.
  std::map<std::string, std::string> environments;

  // An existing directory for the workers' own files. The caller removes it after the job.
  std::filesystem::path scratch_directory;

  std::function<void(const WorkerLog&)> on_log;  // Called from any thread.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(60);
};

// One server for all jobs, on a free loopback port. Must outlive its factories.
class FnServer {
 public:
  static absl::StatusOr<std::unique_ptr<FnServer>> Start();

  virtual ~FnServer() = default;

  // Fails, with the fix, if an environment is of a kind that cannot be started.
  virtual absl::StatusOr<std::unique_ptr<WorkerFactory>> NewFactory(JobEnvironments job) = 0;
};

}  // namespace joist::internal
