// The calls of Flink's REST API that Joist makes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace joist::internal {

struct FlinkOverview {
  std::string version;
  int task_managers = 0;
  int slots = 0;
  int free_slots = 0;
};

struct FlinkSubmission {
  std::string job_id;
  int parallelism = 1;
  std::string savepoint;
  std::map<std::string, std::string> configuration;
};

struct FlinkFailure {
  int64_t timestamp = 0;
  std::string message;  // A task's own, or else the root cause.
};

// Errors name the master. kUnavailable means that it did not answer, and kNotFound that it does not
// know the job. Thread-safe.
class FlinkRestApi {
 public:
  // `master` is HOST:PORT, perhaps after http://.
  static absl::StatusOr<FlinkRestApi> For(const std::string& master);

  const std::string& master() const { return master_; }
  std::string PageOf(const std::string& job_id) const;

  absl::StatusOr<FlinkOverview> Overview() const;
  absl::Status Submit(const std::filesystem::path& jar, const FlinkSubmission& submission) const;
  absl::Status Cancel(const std::string& job_id) const;
  absl::StatusOr<std::string> State(const std::string& job_id) const;

  // Flink answers the rest from a copy of the job, which is a few seconds old and has this state.
  absl::StatusOr<std::string> CopiedState(const std::string& job_id) const;
  absl::StatusOr<std::map<std::string, std::string>> Accumulators(const std::string& job_id) const;
  absl::StatusOr<std::vector<FlinkFailure>> Failures(
      const std::string& job_id) const;  // Latest first.
  absl::StatusOr<std::string> LatestSavepoint(const std::string& job_id) const;

 private:
  FlinkRestApi() = default;

  std::string master_;
};

}  // namespace joist::internal
