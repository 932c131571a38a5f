// The Flink cluster for jobs that name no master.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "joist/fnapi/child_process.h"

namespace joist::internal {

// One JVM that listens on 127.0.0.1, and ends with this object or its process. Thread-safe.
class LocalFlinkCluster {
 public:
  // Fails, with the fix, if Java or Flink is not installed.
  static absl::Status CheckInstalled();

  ~LocalFlinkCluster();

  // Starts the cluster unless it is running, and returns the HOST:PORT of its REST API.
  absl::StatusOr<std::string> Master();

 private:
  absl::Status Start() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Stop() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::filesystem::path directory_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<ChildProcess> process_ ABSL_GUARDED_BY(mutex_);
  std::string master_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
