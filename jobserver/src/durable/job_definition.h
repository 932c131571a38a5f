// A submission, as it is stored.
#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "stored_job.pb.h"
#include "submission.h"

namespace joist::internal {

// Also syncs the staged files, on which the definition depends.
absl::StatusOr<stored_pb::JobDefinition> Define(const Submission& submission);

// The submission again, planned anew, but with no environments and no directory.
absl::StatusOr<Submission> Replan(const stored_pb::JobDefinition& definition);

// Adds those two, for a job whose directory is in `parent`. Fails with kDataLoss unless each staged
// file is as it was.
absl::Status RestoreStagedFiles(const stored_pb::JobDefinition& definition,
                                const std::filesystem::path& parent, Submission& submission);

}  // namespace joist::internal
