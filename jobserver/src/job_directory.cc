#include "job_directory.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "durable/synced_files.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

absl::Status CannotCreate(const std::filesystem::path& parent, const std::error_code& error) {
  return absl::FailedPreconditionError(
      Format("Cannot create a temporary directory in {}: {}.", parent.string(), error.message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobDirectory>> JobDirectory::Create(
    const std::filesystem::path& parent) {
  std::string name = parent / "joist-job-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    return CannotCreate(parent, {errno, std::generic_category()});

  std::unique_ptr<JobDirectory> directory(new JobDirectory(name));
  for (const std::filesystem::path& child : {directory->staged(), directory->scratch()}) {
    std::error_code error;
    if (!std::filesystem::create_directory(child, error)) return CannotCreate(parent, error);
  }
  return directory;
}

absl::StatusOr<std::unique_ptr<JobDirectory>> JobDirectory::Reopen(
    const std::filesystem::path& root) {
  std::unique_ptr<JobDirectory> directory(new JobDirectory(root));
  directory->Keep();
  std::error_code ignored;  // No later worker uses the names of what remains.
  std::filesystem::remove_all(directory->scratch(), ignored);
  JOIST_RETURN_IF_ERROR(CreatePrivateDirectory(root));
  JOIST_RETURN_IF_ERROR(CreatePrivateDirectory(directory->scratch()));
  return directory;
}

JobDirectory::~JobDirectory() {
  if (is_kept_) return;
  std::error_code ignored;  // There is nobody left to tell.
  std::filesystem::remove_all(root_, ignored);
}

}  // namespace joist::internal
