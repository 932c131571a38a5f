// The files that belong to one job.
#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>

namespace joist::internal {

// A directory that only this user can enter. It is removed, with all in it, on destruction.
class JobDirectory {
 public:
  static absl::StatusOr<std::unique_ptr<JobDirectory>> Create(const std::filesystem::path& parent);

  JobDirectory(const JobDirectory&) = delete;
  JobDirectory& operator=(const JobDirectory&) = delete;
  ~JobDirectory();

  std::filesystem::path staged() const { return root_ / "staged"; }
  std::filesystem::path scratch() const { return root_ / "scratch"; }

 private:
  explicit JobDirectory(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path root_;
};

}  // namespace joist::internal
