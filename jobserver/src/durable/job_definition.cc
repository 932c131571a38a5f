#include "durable/job_definition.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <absl/time/clock.h>

#include "durable/synced_files.h"
#include "joist/fnapi/artifact_file.h"
#include "joist/local/durability.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

using Relocation = std::function<absl::StatusOr<fs::path>(const fs::path&)>;

// After staging, every dependency is a file.
absl::Status RelocateDependencies(pipeline_pb::Environment& environment,
                                  const Relocation& relocate) {
  for (pipeline_pb::ArtifactInformation& artifact : *environment.mutable_dependencies()) {
    JOIST_ASSIGN_OR_RETURN(const fs::path path, relocate(FileOf(artifact).path()));
    MoveArtifact(artifact, path);
  }
  return absl::OkStatus();
}

absl::Status CheckStagedFile(const fs::path& file, uint64_t expected) {
  const absl::StatusOr<uint64_t> checksum = ChecksumOfFile(file);
  if (checksum.ok() && *checksum == expected) return absl::OkStatus();
  const std::string cause = checksum.ok() ? Format("The checksum of {} is wrong.", file.string())
                                          : std::string(checksum.status().message());
  return absl::DataLossError(Format("A file that was staged for the job is damaged. {}", cause));
}

}  // namespace

absl::StatusOr<stored_pb::JobDefinition> Define(const Submission& submission) {
  stored_pb::JobDefinition definition;
  definition.set_name(submission.name);
  definition.set_submitted_at(absl::ToUnixMicros(absl::Now()));
  definition.set_pipeline(submission.pipeline);
  *definition.mutable_options() = submission.options;
  for (const auto& [name, text] : SettingsAsText(submission.settings)) {
    (*definition.mutable_settings())[name] = text;
  }
  for (const std::string& name : StoredStageNames(submission.plan)) {
    definition.add_stage_names(name);
  }

  const fs::path& root = submission.directory->root();
  definition.set_directory(root.filename().string());
  const auto note = [&](const fs::path& file) -> absl::StatusOr<fs::path> {
    fs::path relative = file.lexically_relative(root);
    JOIST_ASSIGN_OR_RETURN((*definition.mutable_checksums())[relative.string()],
                           ChecksumOfFile(file));
    return relative;
  };
  for (const auto& [id, environment] : submission.environments) {
    pipeline_pb::Environment& stored = (*definition.mutable_environments())[id] = environment;
    JOIST_RETURN_IF_ERROR(RelocateDependencies(stored, note));
  }
  JOIST_RETURN_IF_ERROR(SyncTree(root));
  return definition;
}

absl::StatusOr<Submission> Replan(const stored_pb::JobDefinition& definition) {
  Submission submission{.name = definition.name(),
                        .pipeline = definition.pipeline(),
                        .options = definition.options()};
  for (const auto& [name, text] : definition.settings()) {
    JOIST_RETURN_IF_ERROR(ApplyOption(name, text, submission.settings));
  }
  pipeline_pb::Pipeline pipeline;
  if (!pipeline.ParseFromString(submission.pipeline)) {
    return absl::DataLossError("The job's stored pipeline is damaged.");
  }
  JOIST_RETURN_IF_ERROR(PlanSubmission(pipeline, submission));

  const std::vector<std::string> names = StoredStageNames(submission.plan);
  if (!std::is_permutation(names.begin(), names.end(), definition.stage_names().begin(),
                           definition.stage_names().end())) {
    return absl::FailedPreconditionError(
        "This version of Joist cuts the job into other stages than the one that stored it. "
        "Finish or drain the job with that version.");
  }
  return submission;
}

absl::Status RestoreStagedFiles(const stored_pb::JobDefinition& definition, const fs::path& parent,
                                Submission& submission) {
  const fs::path root = parent / definition.directory();
  for (const auto& [path, checksum] : definition.checksums()) {
    JOIST_RETURN_IF_ERROR(CheckStagedFile(root / path, checksum));
  }
  for (const auto& [id, stored] : definition.environments()) {
    pipeline_pb::Environment& environment = submission.environments[id] = stored;
    JOIST_RETURN_IF_ERROR(
        RelocateDependencies(environment, [&](const fs::path& path) { return root / path; }));
  }
  JOIST_ASSIGN_OR_RETURN(submission.directory, JobDirectory::Reopen(root));
  return absl::OkStatus();
}

}  // namespace joist::internal
