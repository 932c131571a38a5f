// The process in which a Spark application's jobs are scheduled.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "channel.h"
#include "joist/fnapi/child_process.h"

namespace joist::internal {

// A lease on a driver. The driver exits by itself once it has no job, and either no lease or has
// been idle for a while. Thread-safe.
class SparkDriver {
 public:
  // Returns before Spark has started. With an empty `master`, the driver runs its tasks itself.
  static absl::StatusOr<std::shared_ptr<SparkDriver>> Start(const std::string& master);

  // One that an earlier server has started. kUnavailable if it has gone.
  static absl::StatusOr<std::shared_ptr<SparkDriver>> Adopt(const std::filesystem::path& directory);

  SparkDriver(std::filesystem::path directory, DriverChannel lease,
              std::unique_ptr<ChildProcess> process);

  // Waits for the driver to exit, unless it still has a job.
  ~SparkDriver();

  // By which it can be adopted.
  const std::filesystem::path& directory() const { return directory_; }

  absl::StatusOr<DriverChannel> Connect() const;

  // For a driver that has closed a job's connection too early: sentences on what became of it.
  std::string ExplainLoss() const;

 private:
  const std::filesystem::path directory_;
  DriverChannel lease_;
  const std::unique_ptr<ChildProcess> process_;  // Null if it was adopted.
};

}  // namespace joist::internal
