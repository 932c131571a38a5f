// The program of a PROCESS environment: it does what a container's entry point would.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/status.h>

namespace joist::internal {

struct BootRequest {
  std::string worker_id;
  std::string provision_endpoint;

  // These apply where the provision service names none.
  std::string control_endpoint;
  std::string logging_endpoint;
  std::string artifact_endpoint;

  std::filesystem::path semi_persist_directory = "/tmp";
  std::string sdk;  // "python", "java" or "go". Empty to tell from the job.
};

// Fetches the worker's files and replaces this process with its harness. Returns only a failure.
absl::Status Boot(const BootRequest& request);

}  // namespace joist::internal
