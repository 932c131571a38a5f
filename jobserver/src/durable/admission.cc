#include "durable/admission.h"

#include <algorithm>
#include <utility>

#include "durable/job_definition.h"
#include "durable/worker_pools.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "update/compatibility.h"

namespace joist::internal {
namespace {

using Jobs = std::vector<std::shared_ptr<ServedJob>>;
using Check = absl::Status (*)(const JobVersion& old, const JobVersion& next);

absl::Status Compare(const ServedJob& job, const Submission& next, Check check) {
  JOIST_ASSIGN_OR_RETURN(const stored_pb::JobDefinition definition, job.stored()->ReadDefinition());
  JOIST_ASSIGN_OR_RETURN(const Submission old, Replan(definition));
  if (next.is_update && old.settings.is_on_cluster()) {
    return absl::FailedPreconditionError(Format("it runs on --engine {}.", old.settings.engine));
  }
  pipeline_pb::Pipeline old_pipeline;
  pipeline_pb::Pipeline next_pipeline;
  old_pipeline.ParseFromString(old.pipeline);
  next_pipeline.ParseFromString(next.pipeline);
  return check({old_pipeline, old.plan, *old.settings.mode},
               {next_pipeline, next.plan, *next.settings.mode});
}

absl::StatusOr<std::shared_ptr<ServedJob>> StartJob(const JobRuntime& runtime,
                                                    const Submission& submission,
                                                    ServedJob* predecessor) {
  JOIST_RETURN_IF_ERROR(CheckWorkerPools(submission));
  JOIST_ASSIGN_OR_RETURN(stored_pb::JobDefinition definition, Define(submission));
  definition.set_is_embedded(runtime.is_embedded);

  std::unique_ptr<StoredJob> stored;
  const auto store = [&](StoredJob* replaced) -> absl::StatusOr<std::string> {
    JOIST_ASSIGN_OR_RETURN(stored,
                           StoredJob::Create(*runtime.state, definition, submission, replaced));
    return stored->id();
  };
  JOIST_RETURN_IF_ERROR(predecessor == nullptr ? store(nullptr).status()
                                               : predecessor->HandOver([&](StoredJob& replaced) {
                                                   return store(&replaced);
                                                 }));
  auto job = std::make_shared<ServedJob>(runtime, std::move(stored));
  job->Resume();
  return job;
}

// The one job of this name that has not ended, or else the last that failed.
absl::StatusOr<ServedJob*> FindPredecessor(Jobs jobs, const std::string& name) {
  std::erase_if(jobs, [&](const auto& job) { return job->name() != name || !job->has_progress(); });
  if (jobs.empty()) {
    return absl::FailedPreconditionError(
        "no job of that name is running, or has failed and kept its state. Give the job's name "
        "with --job_name, or leave out --update.");
  }
  ServedJob* const last = jobs.back().get();
  std::erase_if(jobs, [](const auto& job) { return job->has_ended(); });
  if (jobs.size() > 1) {
    return absl::FailedPreconditionError(
        Format("{} jobs of that name are running. Cancel all but one.", jobs.size()));
  }
  return jobs.empty() ? last : jobs.front().get();
}

absl::StatusOr<std::shared_ptr<ServedJob>> Update(const JobRuntime& runtime, const Jobs& jobs,
                                                  const Submission& submission) {
  JOIST_ASSIGN_OR_RETURN(ServedJob* const predecessor, FindPredecessor(jobs, submission.name));
  JOIST_RETURN_IF_ERROR(Compare(*predecessor, submission, CheckUpdate));
  return StartJob(runtime, submission, predecessor);
}

absl::Status CheckSameProgram(const ServedJob& job, const Submission& submission) {
  const stored_pb::JobDefinition& definition = job.stored()->summary();
  if (!definition.is_embedded())
    return absl::FailedPreconditionError("`joist serve` ran that one.");
  if (job.name() != submission.name) {
    return absl::FailedPreconditionError(Format("this one is called '{}'.", submission.name));
  }
  if (const auto option = FirstDifference(definition.options(), submission.options)) {
    return absl::FailedPreconditionError(Format("they differ in --{}.", *option));
  }
  return Compare(job, submission, CheckSamePipeline);
}

// The stored pipeline is the one that goes on, since its sinks' files are where it expects them.
// Only the way to reach this program has changed.
absl::StatusOr<std::shared_ptr<ServedJob>> ResumeEmbedded(const JobRuntime& runtime,
                                                          const std::shared_ptr<ServedJob>& job,
                                                          const Submission& submission) {
  if (const absl::Status same = CheckSameProgram(*job, submission); !same.ok()) {
    return absl::FailedPreconditionError(
        Format("{} holds the unfinished job '{}', which is not this one: {} Run it as it was first "
               "run, pass --update to go on with this code, or remove the directory.",
               runtime.state->root().string(), job->name(), same.message()));
  }
  if (job->has_ended()) return StartJob(runtime, submission, job.get());
  Environments replacements = submission.environments;
  std::erase_if(replacements, [](const auto& each) { return !each.second.dependencies().empty(); });
  job->Resume(std::move(replacements));
  return job;
}

}  // namespace

absl::StatusOr<std::shared_ptr<ServedJob>> AdmitDurableJob(const JobRuntime& runtime,
                                                           const Jobs& jobs,
                                                           const Submission& submission) {
  if (submission.is_update) {
    absl::StatusOr<std::shared_ptr<ServedJob>> job = Update(runtime, jobs, submission);
    if (job.ok()) return job;
    return absl::Status(job.status().code(), Format("Cannot update the job '{}': {}",
                                                    submission.name, job.status().message()));
  }
  const auto unfinished = std::ranges::find_if(jobs, &ServedJob::has_progress);
  if (runtime.is_embedded && unfinished != jobs.end()) {
    return ResumeEmbedded(runtime, *unfinished, submission);
  }
  return StartJob(runtime, submission, /*predecessor=*/nullptr);
}

}  // namespace joist::internal
