#include "submission.h"

#include <random>
#include <utility>

#include "beam/fn_api.pb.h"
#include "cluster_jobs.h"
#include "joist/fnapi/environment.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/plan/planner.h"

namespace joist::internal {
namespace {

constexpr size_t kMaxNameBytes = 1'024;

void AddNames(const google::protobuf::Map<std::string, pipeline_pb::PTransform>& transforms,
              std::map<std::string, std::string>& names) {
  for (const auto& [id, transform] : transforms) {
    if (!transform.unique_name().empty()) names.emplace(id, transform.unique_name());
  }
}

// The plan has transforms that the pipeline lacks, such as the steps of a lifted combiner.
std::map<std::string, std::string> TransformNames(const pipeline_pb::Pipeline& pipeline,
                                                  const Plan& plan) {
  std::map<std::string, std::string> names;
  AddNames(pipeline.components().transforms(), names);
  for (const Stage& stage : plan.stages) {
    fn_pb::ProcessBundleDescriptor descriptor;
    if (stage.program && descriptor.ParseFromString(stage.program->descriptor)) {
      AddNames(descriptor.transforms(), names);
    }
  }
  return names;
}

}  // namespace

absl::Status PlanSubmission(const pipeline_pb::Pipeline& pipeline, Submission& submission) {
  JobSettings& settings = submission.settings;
  JOIST_ASSIGN_OR_RETURN(submission.plan, MakePlan(pipeline, settings.optimization()));
  submission.transform_names = TransformNames(pipeline, submission.plan);
  if (settings.is_direct() && !settings.direct_seed) settings.direct_seed = std::random_device()();
  if (!settings.mode) settings.mode = DefaultMode(submission.plan);
  return CheckMode(submission.plan, *settings.mode);
}

absl::StatusOr<Submission> AcceptSubmission(const job_pb::PrepareJobRequest& request,
                                            const JobSettings& defaults,
                                            const std::filesystem::path& temp_directory) {
  if (!request.has_pipeline()) return absl::InvalidArgumentError("The request has no pipeline.");
  Submission submission{.name = request.job_name(),
                        .pipeline = request.pipeline().SerializeAsString(),
                        .options = request.pipeline_options()};
  JOIST_ASSIGN_OR_RETURN(submission.settings, ReadSettings(submission.options, defaults));
  JOIST_ASSIGN_OR_RETURN(submission.is_update, ReadUpdateFlag(submission.options));
  JOIST_ASSIGN_OR_RETURN(const std::string name, ReadJobName(submission.options));
  if (!name.empty()) submission.name = name;
  if (submission.name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(Format("--job_name is longer than {} bytes.", kMaxNameBytes));
  }
  if (submission.settings.is_on_cluster()) {
    JOIST_RETURN_IF_ERROR(PlanForCluster(request.pipeline(), submission));
  } else if (submission.settings.savepoint_path.empty()) {
    JOIST_RETURN_IF_ERROR(PlanSubmission(request.pipeline(), submission));
  } else {
    return absl::InvalidArgumentError("--savepoint_path needs --engine flink.");
  }
  const auto docker = submission.settings.without_docker ? DockerUse::kNever : DockerUse::kAllowed;
  for (const auto& [id, serialized] : submission.plan.environments) {
    JOIST_ASSIGN_OR_RETURN(pipeline_pb::Environment environment,
                           ChooseEnvironment(serialized, docker));
    if (!environment.dependencies().empty()) submission.needs_staging = true;
    submission.environments.emplace(id, std::move(environment));
  }
  JOIST_ASSIGN_OR_RETURN(submission.directory, JobDirectory::Create(temp_directory));
  return submission;
}

}  // namespace joist::internal
