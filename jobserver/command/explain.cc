#include "joist/plan/explain.h"

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

#include "beam/job_api.grpc.pb.h"
#include "calls.h"
#include "commands.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "settings.h"

namespace joist::internal {
namespace {

struct Subject {
  pipeline_pb::Pipeline pipeline;
  JobSettings settings;
};

absl::StatusOr<ExplainFormat> ParseFormat(const std::string& name) {
  if (name == "text") return ExplainFormat::kText;
  if (name == "json") return ExplainFormat::kJson;
  if (name == "dot") return ExplainFormat::kDot;
  return absl::InvalidArgumentError(Format("--format must be text, json or dot, not '{}'.", name));
}

absl::StatusOr<Subject> ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return absl::NotFoundError(
        Format("Cannot read {}: {}.", path, std::generic_category().message(errno)));
  }
  Subject subject;
  if (!subject.pipeline.ParseFromIstream(&file) || !subject.pipeline.has_components()) {
    return absl::InvalidArgumentError(
        Format("{} is not a serialized Pipeline proto, such as --dump_pipeline writes.", path));
  }
  return subject;
}

absl::StatusOr<Subject> FetchJob(const std::string& job_id, const std::string& endpoint) {
  const auto service = job_pb::JobService::NewStub(OpenChannel(endpoint));
  const auto deadline = std::chrono::system_clock::now() + kCallTimeout;

  grpc::ClientContext pipeline_call;
  pipeline_call.set_deadline(deadline);
  job_pb::GetJobPipelineRequest request;
  request.set_job_id(job_id);
  job_pb::GetJobPipelineResponse response;
  JOIST_RETURN_IF_ERROR(
      CallFailure(service->GetPipeline(&pipeline_call, request, &response), endpoint));
  Subject subject{.pipeline = std::move(*response.mutable_pipeline())};

  grpc::ClientContext jobs_call;
  jobs_call.set_deadline(deadline);
  job_pb::GetJobsResponse jobs;
  JOIST_RETURN_IF_ERROR(
      CallFailure(service->GetJobs(&jobs_call, job_pb::GetJobsRequest(), &jobs), endpoint));
  for (const job_pb::JobInfo& job : jobs.job_info()) {
    if (job.job_id() != job_id) continue;
    JOIST_ASSIGN_OR_RETURN(subject.settings, ReadSettings(job.pipeline_options(), {}));
  }
  return subject;
}

bool NamesJob(const std::string& subject) {
  std::error_code ignored;
  return subject.starts_with("job-") && subject.find_first_of("./") == std::string::npos &&
         !std::filesystem::exists(subject, ignored);
}

}  // namespace

absl::Status RunExplain(const ExplainFlags& flags) {
  JOIST_ASSIGN_OR_RETURN(const ExplainFormat format, ParseFormat(flags.format));
  JOIST_ASSIGN_OR_RETURN(Subject subject, NamesJob(flags.subject)
                                              ? FetchJob(flags.subject, flags.job_endpoint)
                                              : ReadFile(flags.subject));
  // A job's options give the level that was in effect, whatever its engine.
  JOIST_RETURN_IF_ERROR(ApplyOption("optimizer", flags.optimizer, subject.settings));
  JOIST_ASSIGN_OR_RETURN(const Plan plan, MakePlan(subject.pipeline, subject.settings.optimizer));
  std::cout << Explain(subject.pipeline, plan, format) << std::flush;
  return std::cout ? absl::OkStatus() : absl::DataLossError("Cannot write to standard output.");
}

}  // namespace joist::internal
