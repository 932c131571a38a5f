#include "joist/plan/explain.h"

#include <filesystem>
#include <iostream>
#include <system_error>
#include <utility>

#include "commands.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "pipeline_file.h"
#include "remote_server.h"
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
  JOIST_ASSIGN_OR_RETURN(pipeline_pb::Pipeline pipeline, ReadPipelineFile(path));
  return Subject{.pipeline = std::move(pipeline)};
}

absl::StatusOr<Subject> FetchJob(const ClientFlags& flags) {
  JOIST_ASSIGN_OR_RETURN(const RemoteServer server, RemoteServer::Connect(flags.job_endpoint));
  JOIST_ASSIGN_OR_RETURN(const job_pb::JobInfo job, server.Find(flags.job));
  JOIST_ASSIGN_OR_RETURN(job_pb::GetJobPipelineResponse response,
                         server.CallFor(job.job_id(), &RemoteServer::Stub::GetPipeline));
  Subject subject{.pipeline = std::move(*response.mutable_pipeline())};
  JOIST_ASSIGN_OR_RETURN(subject.settings, ReadSettings(job.pipeline_options(), {}));
  return subject;
}

bool NamesJob(const std::string& subject) {
  std::error_code ignored;
  return subject.find_first_of("./") == std::string::npos &&
         !std::filesystem::exists(subject, ignored);
}

}  // namespace

absl::Status RunExplain(const ClientFlags& flags, const ExplainFlags& explain) {
  JOIST_ASSIGN_OR_RETURN(const ExplainFormat format,
                         ParseFormat(flags.json ? "json" : explain.format));
  JOIST_ASSIGN_OR_RETURN(Subject subject,
                         NamesJob(flags.job) ? FetchJob(flags) : ReadFile(flags.job));
  // A job's options give the level that was in effect, whatever its engine.
  JOIST_RETURN_IF_ERROR(ApplyOption("optimizer", explain.optimizer, subject.settings));
  JOIST_ASSIGN_OR_RETURN(const Plan plan, MakePlan(subject.pipeline, subject.settings.optimizer));
  std::cout << Explain(subject.pipeline, plan, format);
  return absl::OkStatus();
}

}  // namespace joist::internal
