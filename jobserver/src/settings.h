// The pipeline options that the server itself reads.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/struct.pb.h>

#include "beam/job_api.pb.h"
#include "joist/local/durability.h"
#include "joist/local/mode.h"
#include "joist/model/protos.h"
#include "joist/plan/planner.h"

namespace joist::internal {

struct JobSettings {
  bool is_direct() const { return engine == "direct"; }
  bool is_on_cluster() const { return engine == "flink" || engine == "spark"; }

  // The direct engine runs every transform as a stage of its own.
  Optimization optimization() const { return is_direct() ? Optimization::kOff : optimizer; }
  std::optional<uint64_t> shuffle_seed() const { return is_direct() ? direct_seed : std::nullopt; }

  std::string engine = "local";
  Optimization optimizer = Optimization::kFull;
  std::optional<Mode> mode;
  Productions productions = Productions::kStrong;
  std::optional<int> parallelism;
  std::optional<uint64_t> memory_bytes;
  bool rebalance = true;
  std::optional<uint64_t> direct_seed;
  bool without_docker = false;
  std::chrono::seconds worker_start_timeout{60};
  std::optional<std::chrono::seconds> stuck_timeout;

  std::string flink_master;
  std::string spark_master;
  std::string checkpoint_dir;
  std::optional<Duration> checkpoint_interval;
  std::string savepoint_path;
};

// Under which the option of this name travels.
std::string OptionKey(std::string_view name);

// Sets one option from its text. An empty text changes nothing.
absl::Status ApplyOption(const std::string& name, const std::string& text, JobSettings& settings);

// `defaults`, overridden by a job's options. Options that are not the server's are ignored.
absl::StatusOr<JobSettings> ReadSettings(const google::protobuf::Struct& options,
                                         const JobSettings& defaults);

// The texts from which ApplyOption() makes the settings of a job that has been accepted.
std::map<std::string, std::string> SettingsAsText(const JobSettings& settings);

// The name that a job's options give it, or empty. Python's requests all have the same one.
absl::StatusOr<std::string> ReadJobName(const google::protobuf::Struct& options);

absl::StatusOr<bool> ReadUpdateFlag(const google::protobuf::Struct& options);

// The name of one of the server's options that is not the same in both.
std::optional<std::string> FirstDifference(const google::protobuf::Struct& a,
                                           const google::protobuf::Struct& b);

// A job's options, with the engine and the optimizer that `settings` put into effect.
google::protobuf::Struct WithSettings(google::protobuf::Struct options,
                                      const JobSettings& settings);

job_pb::DescribePipelineOptionsResponse DescribeOptions();

// Reads the value of --memory.
absl::StatusOr<uint64_t> ParseMemory(const std::string& text);

}  // namespace joist::internal
