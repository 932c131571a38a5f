// A job between Prepare and Run.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "beam/job_api.pb.h"
#include "job_directory.h"
#include "joist/plan/plan.h"
#include "settings.h"

namespace joist::internal {

using Environments = std::map<std::string, pipeline_pb::Environment>;  // By id.

struct Submission {
  std::string name;
  bool is_update = false;  // Whether it is to replace the job of that name.
  std::string pipeline;    // Serialized, as the client sent it.
  google::protobuf::Struct options;
  JobSettings settings;
  Plan plan;

  // The user's name for each transform id that a harness may report.
  std::map<std::string, std::string> transform_names;

  // What is started for each of the plan's environments.
  Environments environments;
  bool needs_staging = false;  // Whether their dependencies are still with the client.

  std::unique_ptr<JobDirectory> directory;
};

// Sets the plan and the transforms' names, and the mode and the seed if the settings leave them
// open.
absl::Status PlanSubmission(const pipeline_pb::Pipeline& pipeline, Submission& submission);

// Checks the options, the pipeline and its environments, and plans the job.
absl::StatusOr<Submission> AcceptSubmission(const job_pb::PrepareJobRequest& request,
                                            const JobSettings& defaults,
                                            const std::filesystem::path& temp_directory);

}  // namespace joist::internal
